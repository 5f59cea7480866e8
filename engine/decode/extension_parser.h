// Parses and encodes the new instructions. Each mnemonic is an assembler macro for the directive `.cx`, which is the
// one kind of statement that an unpatched LLVM lets a library add.
#pragma once

#include <llvm/MC/MCParser/MCAsmParserExtension.h>

#include <deque>
#include <span>
#include <string>

#include "decode/extension.h"
#include "decode/x86_target.h"

namespace ciphersim::decode {

class ExtensionParser : public llvm::MCAsmParserExtension {
 public:
  ExtensionParser(const X86Target& target, std::span<const Extension> extensions)
      : target_(target), extensions_(extensions) {}

  void Initialize(llvm::MCAsmParser& parser) override;

 private:
  // As in LLVM, these return true after reporting an error.
  bool parse_directive(llvm::StringRef directive, llvm::SMLoc place);
  bool parse_operand(const ExtensionOperand& operand, const std::string& usage, Operand& value);

  const X86Target& target_;
  std::span<const Extension> extensions_;
  std::deque<std::string> macro_bodies_;
};

}  // namespace ciphersim::decode
