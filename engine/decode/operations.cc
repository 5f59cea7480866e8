#include "decode/operations.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <map>

#include "decode/extension.h"

namespace ciphersim::decode {

namespace {

using Table = std::map<std::string, Traits>;

void add(Table& table, const Traits& traits, llvm::StringRef mnemonics) {
  for (const llvm::StringRef mnemonic : llvm::split(mnemonics, ' ')) table[mnemonic.str()] = traits;
}

// A flag that an instruction leaves undefined is not listed: no correct program reads it.
// A shift by %cl is taken not to read the flags, although a count of zero keeps them.
void add_integer(Table& table) {
  add(table, {"nop", "mov"}, "nop endbr64");
  add(table, {"move", "mov"}, "mov movabs movzx movsx movsxd cdqe cwde cbw xchg");
  add(table, {"alu", "memory"}, "push pop leave");
  add(table, {"lea", "arith"}, "lea");
  add(table, {"alu", "arith", kAllFlags}, "add sub cmp neg");
  add(table, {"alu", "arith", kAllFlags, kCarry}, "adc sbb");
  add(table, {"alu", "arith", kCarry, kCarry}, "adcx cmc");
  add(table, {"alu", "arith", kOverflow, kOverflow}, "adox");
  add(table, {"alu", "arith", kOverflow | kOtherFlags}, "inc dec");
  add(table, {"alu", "arith"}, "cdq cqo cwd");
  add(table, {"alu", "logical", kAllFlags}, "and or xor test andn blsi blsr blsmsk bzhi");
  add(table, {"alu", "logical"}, "not");
  add(table, {"alu", "logical", kCarry}, "clc stc");
  add(table, {"shift", "logical", kCarry}, "bt bts btr btc");
  add(table, {"shift", "logical", kAllFlags}, "shl shr sar bextr");
  add(table, {"shift", "logical"}, "shlx shrx sarx");
  add(table, {"rotate", "rotate", kCarry | kOverflow}, "rol ror");
  add(table, {"rotate", "rotate", kCarry | kOverflow, kCarry}, "rcl rcr");
  add(table, {"rotate", "rotate", kAllFlags}, "shld shrd");
  add(table, {"rotate", "rotate"}, "rorx");
  add(table, {"bswap", "logical"}, "bswap");
  add(table, {"bit_count", "logical", kAllFlags}, "bsf bsr tzcnt lzcnt popcnt");
  add(table, {"mul", "mult", kCarry | kOverflow}, "mul imul");
  add(table, {"mul", "mult"}, "mulx");
  add(table, {"div", "mult"}, "div idiv");
  add(table, {"branch", "branch"}, "jmp call ret jrcxz jecxz");

  const std::map<std::string, uint8_t> conditions{{"o no", kOverflow},
                                                  {"b ae", kCarry},
                                                  {"e ne s ns p np", kOtherFlags},
                                                  {"be a", kCarry | kOtherFlags},
                                                  {"l ge le g", kOverflow | kOtherFlags}};
  for (const auto& [names, flags] : conditions) {
    for (const llvm::StringRef name : llvm::split(names, ' ')) {
      table["j" + name.str()] = {"branch", "branch", 0, flags};
      table["cmov" + name.str()] = {"alu", "mov", 0, flags};
      table["set" + name.str()] = {"alu", "logical", 0, flags};
    }
  }
}

void add_vector(Table& table) {
  add(table, {"simd_move", "mov"},
      "movd movq movdqa movdqu movaps movups movapd movupd movss movsd lddqu movntdq movntps movlps movlpd movhps "
      "movhpd");
  add(table, {"simd_alu", "logical"},
      "pand pandn por pxor andps andnps orps xorps andpd andnpd orpd xorpd pblendw pblendvb blendps blendpd blendvps "
      "pmovmskb movmskps movmskpd psllw pslld psllq psrlw psrld psrlq psraw psrad");
  add(table, {"simd_alu", "logical", kAllFlags}, "ptest");
  add(table, {"simd_alu", "arith"},
      "paddb paddw paddd paddq psubb psubw psubd psubq paddsb paddsw paddusb paddusw psubsb psubsw psubusb psubusw "
      "pcmpeqb pcmpeqw pcmpeqd pcmpeqq pcmpgtb pcmpgtw pcmpgtd pcmpgtq pminub pminuw pminud pminsb pminsw pminsd "
      "pmaxub pmaxuw pmaxud pmaxsb pmaxsw pmaxsd pavgb pavgw pabsb pabsw pabsd");
  add(table, {"simd_shuffle", "mov"},
      "pshufb pshufd pshuflw pshufhw shufps shufpd palignr pslldq psrldq punpcklbw punpcklwd punpckldq punpcklqdq "
      "punpckhbw punpckhwd punpckhdq punpckhqdq unpcklps unpckhps unpcklpd unpckhpd movlhps movhlps movddup movshdup "
      "movsldup packsswb packssdw packuswb packusdw pinsrb pinsrw pinsrd pinsrq pextrb pextrw pextrd pextrq insertps "
      "extractps pmovzxbw pmovzxbd pmovzxbq pmovzxwd pmovzxwq pmovzxdq pmovsxbw pmovsxbd pmovsxbq pmovsxwd pmovsxwq "
      "pmovsxdq");
  add(table, {"simd_mul", "mult"}, "pmullw pmulld pmulhw pmulhuw pmuludq pmuldq pmaddwd pmaddubsw psadbw");
  add(table, {"fp_add", "arith"},
      "addss addsd addps addpd subss subsd subps subpd minss minsd maxss maxsd cvtsi2ss cvtsi2sd cvttss2si cvttsd2si "
      "cvtss2sd cvtsd2ss cvtdq2ps cvttps2dq");
  add(table, {"fp_add", "arith", kAllFlags}, "comiss comisd ucomiss ucomisd");
  add(table, {"fp_mul", "mult"}, "mulss mulsd mulps mulpd");
  add(table, {"fp_div", "mult"}, "divss divsd divps divpd");
}

bool is_modelled(const Instruction& instruction) {
  const auto unmodelled = [](const Register& reg) { return reg.file == RegisterFile::unmodelled; };
  if (instruction.locked || std::ranges::any_of(instruction.reads, unmodelled) ||
      std::ranges::any_of(instruction.writes, unmodelled)) {
    return false;
  }
  // String instructions and moves with a 64-bit address reach memory without an ordinary operand.
  if (instruction.memory_bytes != 0 && !instruction.memory) return false;
  if (!instruction.memory) return true;
  // These are atomic, or reach beyond their operand.
  return instruction.mnemonic != "xchg" && (!instruction.mnemonic.starts_with("bt") || instruction.reads.empty());
}

}  // namespace

std::optional<Traits> traits_of(const Instruction& instruction) {
  if (instruction.extension != nullptr)
    return Traits{instruction.extension->operation, instruction.extension->mix_class};
  static const Table kTable = [] {
    Table table;
    add_integer(table);
    add_vector(table);
    return table;
  }();
  const auto found = kTable.find(instruction.mnemonic);
  if (found == kTable.end() || !is_modelled(instruction)) return std::nullopt;
  Traits traits = found->second;
  if (traits.operation == "mul") traits.operation = instruction.writes.front().bytes == 8 ? "mul64" : "mul32";
  if (traits.operation.ends_with("move") && instruction.memory) traits.mix_class = "memory";
  return traits;
}

std::string mix_class_of(const Instruction& instruction, const Image& image) {
  std::string tag = image.tag_at(instruction.address);
  if (tag != "auto") return tag;
  const std::optional<Traits> traits = traits_of(instruction);
  return traits ? std::string(traits->mix_class) : "other";
}

}  // namespace ciphersim::decode
