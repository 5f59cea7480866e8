// The engine's command line, for the Python package alone: `ciphersim-engine REQUEST ANSWER`, both JSON files.
// A failure is a message on standard error and an exit status from `Blame`.
#include <llvm/ADT/StringExtras.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "companion.h"
#include "dataflow/dump.h"
#include "decode/assembler.h"
#include "failure.h"
#include "listing.h"
#include "machine_reader.h"
#include "native_run.h"
#include "request.h"
#include "simulation.h"
#include "snippet/command.h"

namespace ciphersim {

namespace trace {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AccessLog::Differences, branch, cache_line, address, address_bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Processor, as_host, answers, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramRun, exit_status, changed_files, trace_digest, calls, abandoned_calls,
                                   has_function, other_functions, is_stripped)
}  // namespace trace

namespace {

using nlohmann::json;

constexpr int kInternalError = 70;

trace::Processor read_processor(const json& request) {
  trace::Processor processor = request.at("processor");
  processor.host.emulates = request.value("emulate", false);
  processor.host.hidden_features = request.value("hidden_host_features", processor.host.hidden_features);
  request.at("as_on_processors").get_to(processor.host.as_on_processors);
  return processor;
}

// A library may well abort because of a system call that the engine lacks.
void run_to_end(trace::Executor& executor, Simulation& simulation) {
  try {
    executor.run(simulation);
  } catch (const Failure& failure) {
    const std::string refused = llvm::join(executor.outside().refused_calls, ", ");
    if (failure.blame() != Blame::kernel || refused.empty()) throw;
    throw Failure(Blame::kernel, failure.what() + (", and the engine had refused system calls (" + refused + ")"));
  }
}

// Freeing all that a run has built would take a tenth of a short one's time, so the process ends without that.
[[noreturn]] void end_with(const json& answer, const char* path) {
  std::ofstream(path) << answer.dump(-1, ' ', false, json::error_handler_t::replace);
  std::_Exit(EXIT_SUCCESS);
}

[[noreturn]] void carry_out(const json& request, const char* answer_path) {
  const std::string command = request.at("command");
  if (command == "execute") run_natively(request.at("image"), read_program(request));
  const decode::X86Target target;
  const std::vector<decode::Extension> extensions = read_extensions(request);
  if (command == "assemble") {
    end_with(decode::assemble(target, extensions, request.at("source"), request.at("include"), request.at("object")),
             answer_path);
  }
  const decode::Decoder decoder(target, extensions);
  if (command == "snippet") {
    end_with(snippet::answer(request, decoder, extensions, read_processor(request)), answer_path);
  }
  decode::Image image(request.at("image"));
  if (command == "disassemble") end_with(disassemble(image, decoder), answer_path);

  const std::vector<timing::Machine> machines = read_machines(request);
  const trace::Processor processor = read_processor(request);
  std::vector<decode::Extension> other_extensions;
  std::optional<decode::Decoder> other_decoder;
  std::optional<Companion> companion;
  Simulation simulation(image, machines, request.at("instruction_limit"), request.value("profiled", false),
                        request.value("memoised", true));
  using LogUse = trace::AccessLog::Use;
  if (request.contains("access_log")) simulation.access_log.emplace(request.at("access_log"), LogUse::write);
  if (request.contains("compared_log")) simulation.access_log.emplace(request.at("compared_log"), LogUse::compare);
  if (request.contains("companion")) {
    const json& other = request.at("companion");
    other_extensions = read_extensions(other);
    other_decoder.emplace(target, other_extensions);
    companion.emplace(other.at("image"), other.at("folder"), *other_decoder, other_extensions, processor);
    companion->prepare(simulation.smt.emplace(machines.at(0), *companion, trace::layout::call_return));
  }
  if (request.contains("file_limit_bytes")) {
    const rlimit limit{request.at("file_limit_bytes"), request.at("file_limit_bytes")};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  std::optional<trace::Program> program;
  if (request.contains("program")) program = read_program(request);
  trace::Executor executor(image, decoder, extensions, processor, request.value("log_values", false), program);
  if (request.contains("survey")) simulation.surveyor.emplace();
  if (request.contains("apply")) simulation.application.emplace(request, target, decoder, extensions, image);
  if (simulation.surveyor || simulation.application) executor.log_operands();
  run_to_end(executor, simulation);
  if (simulation.surveyor && !simulation.measured.empty()) {
    const size_t count = request.at("survey").at("hot_blocks");
    simulation.measured[0].update(
        dataflow::survey_result(*simulation.surveyor, simulation.blocks(), count, image, decoder));
  }
  if (simulation.access_log) simulation.measured.back()["differences"] = simulation.access_log->finish();
  if (request.contains("translated_code")) {
    const std::span<const char> code = executor.translated_code();
    std::ofstream(request.at("translated_code").get<std::string>(), std::ios::binary)
        .write(code.data(), std::ssize(code));
  }
  const trace::Outside outside = executor.outside();
  json result{{"measured", simulation.measured}, {"inputs", outside.inputs}, {"refused_calls", outside.refused_calls}};
  if (program) result["program"] = executor.program_run();
  companion.reset();  // This ends its process.
  end_with(result, answer_path);
}

}  // namespace
}  // namespace ciphersim

int main(int argc, char** argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    if (argc != 3) throw std::invalid_argument("usage: ciphersim-engine REQUEST ANSWER");
    ciphersim::carry_out(nlohmann::json::parse(std::ifstream(argv[1])), argv[2]);
  } catch (const ciphersim::Failure& failure) {
    std::cerr << failure.what() << '\n';
    return static_cast<int>(failure.blame());
  } catch (const std::bad_alloc&) {
    std::cerr << "the engine ran out of memory; `ulimit -v` may be too low\n";
    return static_cast<int>(ciphersim::Blame::request);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return ciphersim::kInternalError;
  }
}
