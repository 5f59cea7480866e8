// The engine's command line, for the Python package alone: `ciphersim-engine REQUEST ANSWER`, both JSON files.
// A failure is a message on standard error and an exit status from `Blame`.
#include <sys/prctl.h>

#include <csignal>
#include <fstream>
#include <iostream>

#include "decode/assembler.h"
#include "decode/operations.h"
#include "failure.h"
#include "request.h"
#include "simulation.h"

namespace ciphersim {

namespace timing {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Statistics, micro_ops, branch_mispredictions, l1i_misses, l1d_misses, l2_misses,
                                   tlb_misses, table_cache_misses)
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MachineResult, cycles, statistics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallResult, instructions, mix, mnemonics, machines)

namespace {

using nlohmann::json;

constexpr int kInternalError = 70;

json disassemble(const decode::Image& image, const decode::Decoder& decoder) {
  json lines = json::array();
  for (auto address = static_cast<uint32_t>(image.kernel_begin); address < image.kernel_end;) {
    const auto instruction = decoder.decode(address, image.code_at(address));
    const auto bytes = instruction ? instruction->bytes : image.code_at(address).first(1);
    const auto label = image.labels.find(address);
    lines.push_back({{"address", address},
                     {"label", label == image.labels.end() ? "" : label->second},
                     {"bytes", std::vector(bytes.begin(), bytes.end())},
                     {"text", instruction ? instruction->text : "(data)"},
                     {"class", instruction ? decode::mix_class_of(*instruction, image) : ""}});
    address += bytes.size();
  }
  return lines;
}

json answer(const json& request) {
  const decode::X86Target target;
  const std::vector<decode::Extension> extensions = read_extensions(request);
  const std::string command = request.at("command");
  if (command == "assemble") {
    return decode::assemble(target, extensions, request.at("source"), request.at("include"), request.at("object"));
  }
  const decode::Image image(request.at("image"));
  const decode::Decoder decoder(target, extensions);
  if (command == "disassemble") return disassemble(image, decoder);

  Simulation simulation(image, read_machines(request), request.at("instruction_limit"));
  trace::Executor(image, decoder, extensions, request.at("as_host")).run(simulation);
  return {{"measured", simulation.measured}, {"timed_instructions", simulation.timed_instructions}};
}

}  // namespace
}  // namespace ciphersim

int main(int argc, char** argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    if (argc != 3) throw std::invalid_argument("usage: ciphersim-engine REQUEST ANSWER");
    const nlohmann::json answer = ciphersim::answer(nlohmann::json::parse(std::ifstream(argv[1])));
    std::ofstream(argv[2]) << answer.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    return 0;
  } catch (const ciphersim::Failure& failure) {
    std::cerr << failure.what() << '\n';
    return static_cast<int>(failure.blame());
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return ciphersim::kInternalError;
  }
}
