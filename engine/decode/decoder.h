// Turns machine code into Instructions: stock x86 through LLVM, new instructions from their definitions.
#pragma once

#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInstPrinter.h>

#include <memory>
#include <optional>
#include <span>

#include "decode/extension.h"
#include "decode/instruction.h"
#include "decode/x86_target.h"

namespace ciphersim::decode {

class Decoder {
 public:
  Decoder(const X86Target& target, std::span<const Extension> extensions);

  // The instruction at the start of `bytes`, if they are one.
  [[nodiscard]] std::optional<Instruction> decode(uint32_t address, std::span<const uint8_t> bytes) const;

 private:
  [[nodiscard]] std::optional<Instruction> decode_new(uint32_t address, std::span<const uint8_t> bytes) const;
  [[nodiscard]] std::string print(llvm::MCInstPrinter& printer, const llvm::MCInst& raw, uint32_t end_address) const;
  void read_spelling(const llvm::MCInst& raw, Instruction& instruction) const;
  void read_operands(const llvm::MCInst& raw, Instruction& instruction) const;
  void read_address(const llvm::MCInst& raw, unsigned first, Instruction& instruction) const;

  const X86Target& target_;
  std::span<const Extension> extensions_;
  llvm::MCContext context_;
  std::unique_ptr<llvm::MCDisassembler> disassembler_;
  std::unique_ptr<llvm::MCInstPrinter> att_, intel_;
};

}  // namespace ciphersim::decode
