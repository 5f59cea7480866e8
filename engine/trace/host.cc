#include "trace/host.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <array>
#include <map>

#include "failure.h"

namespace ciphersim::trace {

namespace {

bool is_hidden_by_emulate(std::string_view feature) {
  static constexpr auto kOthers =
      std::to_array<std::string_view>({"vaes", "vpclmulqdq", "gfni", "avx_ifma", "sha_ni", "sha512", "sm3", "sm4"});
  return feature.starts_with("avx512") || std::ranges::find(kOthers, feature) != kOthers.end();
}

// A feature that LLVM knows by no such name counts as present. If it is not, the host faults, and that is reported.
bool is_absent(std::string_view feature) {
  static const llvm::StringMap<bool> kFeatures = llvm::sys::getHostCPUFeatures();
  static const std::map<std::string_view, std::string_view> kOtherNames{
      {"sha_ni", "sha"}, {"rdrand", "rdrnd"}, {"abm", "lzcnt"}, {"pclmulqdq", "pclmul"}};
  const auto other = kOtherNames.find(feature);
  std::string name(other == kOtherNames.end() ? feature : other->second);
  std::erase(name, '_');
  return kFeatures.contains(name) && !kFeatures.lookup(name);
}

}  // namespace

bool Host::lacks(std::string_view feature) const {
  return (emulates && is_hidden_by_emulate(feature)) || hidden_features.contains(feature) || is_absent(feature);
}

std::optional<std::string_view> Host::lacking_feature(const decode::Instruction& instruction) const {
  for (const std::string_view feature : instruction.description.features()) {
    if (lacks(feature)) return feature;
  }
  const int needed = vector_bytes_needed(instruction);
  if (needed > 16 && needed > vector_bytes()) return needed == 64 ? "avx512f" : "avx";
  return std::nullopt;
}

bool Host::replaces_semantics(const decode::Instruction& instruction) const {
  return !emulates && as_on_processors.contains(instruction.mnemonic) && !lacking_feature(instruction);
}

int Host::vector_bytes() const {
  if (lacks("avx")) return 16;
  return lacks("avx512f") || lacks("avx512bw") ? 32 : 64;  // Without the second, masks have only 16 bits.
}

void Host::refuse(const decode::Instruction& instruction, const decode::Image& image) const {
  const std::optional<std::string_view> real_lack =
      Host{.emulates = false, .hidden_features = hidden_features}.lacking_feature(instruction);
  const std::string feature(real_lack.value_or(instruction.description.feature));
  const std::string use = use_of(instruction, image) + (feature.empty() ? "" : ", from " + feature);
  if (!real_lack && lacking_feature(instruction)) {
    throw Failure(Blame::lacking, use + ", which has no portable semantics for --emulate");
  }
  throw Failure(Blame::lacking, use + ", which this computer's processor cannot execute");
}

int vector_bytes_needed(const decode::Instruction& instruction) {
  const auto is_mask = [](const decode::Operand& operand) { return operand.reg.file == decode::RegisterFile::mask; };
  if (instruction.encoding == decode::Encoding::evex || std::ranges::any_of(instruction.operands, is_mask)) return 64;
  int bytes = std::max<int>(16, instruction.memory ? instruction.memory->index.bytes : 0);
  for (const decode::Operand& operand : instruction.operands) {
    if (operand.reg.file == decode::RegisterFile::vector) bytes = std::max<int>(bytes, operand.reg.bytes);
  }
  return bytes;
}

std::string use_of(const decode::Instruction& instruction, const decode::Image& image) {
  return "it uses `" + instruction.text + "` at " + image.describe(instruction.address);
}

}  // namespace ciphersim::trace
