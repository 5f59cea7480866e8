// Says which instructions this computer's processor is to execute. It can be made to seem older than it is.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "decode/image.h"
#include "decode/instruction.h"

namespace ciphersim::trace {

struct Host {
  // The feature has its name in /proc/cpuinfo.
  [[nodiscard]] bool lacks(std::string_view feature) const;
  // Gives the first feature that the instruction needs and the host lacks.
  [[nodiscard]] std::optional<std::string_view> lacking_feature(const decode::Instruction& instruction) const;
  // Says whether it is to execute an instruction that has a definition, in place of the definition's semantics.
  [[nodiscard]] bool replaces_semantics(const decode::Instruction& instruction) const;
  // Gives the size of its vector registers: 16, 32 or 64. With 64 it also has registers 16 to 31 and the masks.
  [[nodiscard]] int vector_bytes() const;
  // Ends the run at an instruction that neither the host nor portable semantics can execute.
  [[noreturn]] void refuse(const decode::Instruction& instruction, const decode::Image& image) const;

  bool emulates = false;  // This is `--emulate`, which hides every feature that has portable semantics.
  std::set<std::string, std::less<>> hidden_features;  // Tests name more here, to stand in for another host.
  // The definitions of these mnemonics, such as `aesenc`, are known to say what processors do.
  std::set<std::string, std::less<>> as_on_processors = {};  // NOLINT(readability-redundant-member-init)
};

// Gives the size of the vector registers that a processor must have for an instruction, as `Host::vector_bytes` does.
int vector_bytes_needed(const decode::Instruction& instruction);

// Gives the start of a message that refuses an instruction.
std::string use_of(const decode::Instruction& instruction, const decode::Image& image);

}  // namespace ciphersim::trace
