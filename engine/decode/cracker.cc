#include "decode/cracker.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "decode/extension.h"
#include "decode/operations.h"

namespace ciphersim::decode {

namespace {

namespace reg = timing::reg;
using timing::Fusion;
using timing::MicroOp;
using timing::Role;
using Names = std::vector<uint8_t>;  // renamed registers

constexpr uint8_t kStackPointer = reg::first_general + kRsp;
constexpr uint8_t kFramePointer = reg::first_general + kRbp;

uint8_t name_of(const Register& value) {
  if (value.file == RegisterFile::general) return reg::first_general + value.number;
  return value.file == RegisterFile::vector ? reg::first_vector + value.number : reg::none;
}

void add(Names& names, uint8_t name) {
  if (name != reg::none && std::ranges::find(names, name) == names.end()) names.push_back(name);
}

Names names_of(const std::vector<Register>& registers, uint8_t flags) {
  Names names;
  for (const Register& value : registers) add(names, name_of(value));
  if ((flags & kCarry) != 0) add(names, reg::carry);
  if ((flags & kOverflow) != 0) add(names, reg::overflow);
  if ((flags & kOtherFlags) != 0) add(names, reg::other_flags);
  return names;
}

// The result does not depend on the register that is named twice.
bool breaks_dependence(const Instruction& instruction) {
  static const std::set<std::string_view> kIdioms{"xor",     "sub",     "pxor",    "xorps",   "xorpd",   "psubb",
                                                  "psubw",   "psubd",   "psubq",   "pcmpeqb", "pcmpeqw", "pcmpeqd",
                                                  "pcmpeqq", "pcmpgtb", "pcmpgtw", "pcmpgtd", "pcmpgtq"};
  const std::vector<Register>& reads = instruction.reads;
  return kIdioms.contains(instruction.mnemonic) && !instruction.memory && reads.size() == 2 && reads[0].bytes >= 4 &&
         name_of(reads[0]) == name_of(reads[1]);
}

bool fuses_with_branch(const Instruction* previous) {
  static const std::set<std::string_view> kFusing{"cmp", "test", "add", "sub", "and", "inc", "dec"};
  return previous != nullptr && kFusing.contains(previous->mnemonic) && !previous->stores;
}

class Cracker {
 public:
  Cracker(const Instruction& instruction, const Traits& traits, TraceWords words, std::vector<MicroOp>& out)
      : instruction_(instruction),
        operation_(traits.operation),
        words_(words),
        out_(out),
        sources_(breaks_dependence(instruction) ? Names{} : names_of(instruction.reads, traits.flags_read)),
        results_(names_of(instruction.writes, traits.flags_written)) {
    for (const Register& written : instruction.writes) {
      if (written.bytes < 4) add(sources_, name_of(written));  // a partial write merges
    }
  }

  bool run(const Instruction* previous) {
    const std::string& mnemonic = instruction_.mnemonic;
    if (operation_ == "nop") {
      emit("", {}, {}).role = Role::nothing;
    } else if (mnemonic == "push" || mnemonic == "pop" || mnemonic == "leave") {
      crack_stack();
    } else if (instruction_.flow != Flow::next) {
      crack_branch(previous);
    } else if (mnemonic == "xchg") {
      crack_exchange();
    } else if (instruction_.extension != nullptr && instruction_.extension->is_new()) {
      crack_new(*instruction_.extension);
    } else if (instruction_.accesses_operand()) {
      crack_memory();
    } else {
      crack_registers();
    }
    return fits_;
  }

 private:
  MicroOp& emit(std::string_view operation, const Names& sources, const Names& results) {
    MicroOp& op = out_.emplace_back();
    op.operation = operation;
    op.address = instruction_.address;
    op.last_byte = instruction_.end_address() - 1;
    if (sources.size() > op.sources.size() || results.size() > op.results.size()) {
      fits_ = false;
      return op;
    }
    std::ranges::copy(sources, op.sources.begin());
    std::ranges::copy(results, op.results.begin());
    return op;
  }

  MicroOp& emit_access(Role role, const Names& sources, const Names& results, uint16_t word, int bytes) {
    MicroOp& op = emit(role == Role::load ? "load" : "store", sources, results);
    op.role = role;
    op.trace_word = word;
    op.bytes = static_cast<uint8_t>(bytes);
    return op;
  }

  [[nodiscard]] Names address() const {
    const Address where = instruction_.memory.value_or(Address{});
    return {name_of(where.base), name_of(where.index)};
  }

  void load(const Names& results) {
    emit_access(Role::load, address(), results, words_.operand, instruction_.memory_bytes);
  }

  MicroOp& store(uint8_t data) {
    return emit_access(Role::store, {address()[0], address()[1], data}, {}, words_.operand, instruction_.memory_bytes);
  }

  void push(uint8_t data) {
    emit_access(Role::store, {kStackPointer, reg::none, data}, {}, words_.stack, 8);
    emit("alu", {kStackPointer}, {kStackPointer}).fusion = Fusion::micro;
  }

  void pop(uint8_t result) {
    emit_access(Role::load, {kStackPointer}, {result}, words_.stack, 8);
    emit("alu", {kStackPointer}, {kStackPointer}).fusion = Fusion::micro;
  }

  // The one explicit operand, loaded first if it is in memory.
  uint8_t read_operand() {
    if (!instruction_.memory) return name_of(instruction_.operands.front().reg);
    load({reg::temporary});
    return reg::temporary;
  }

  void crack_stack() {
    if (instruction_.mnemonic == "push") {
      push(read_operand());
    } else if (instruction_.mnemonic == "leave") {
      emit("move", {kFramePointer}, {kStackPointer}).plain_move = true;
      pop(kFramePointer);
    } else if (instruction_.memory) {
      pop(reg::temporary);
      store(reg::temporary);
    } else {
      pop(name_of(instruction_.operands.front().reg));
    }
  }

  void crack_branch(const Instruction* previous) {
    if (instruction_.flow == Flow::conditional) {
      const bool fuses = fuses_with_branch(previous) && instruction_.reads.empty();
      emit(operation_, sources_, {}).fusion = fuses ? Fusion::macro : Fusion::none;
    } else if (instruction_.flow == Flow::ret) {
      pop(reg::temporary);
      emit(operation_, {reg::temporary}, {});
    } else {
      const uint8_t target = read_operand();
      if (instruction_.flow == Flow::call) push(reg::none);
      emit(operation_, {target}, {});
    }
  }

  void crack_exchange() {
    if (instruction_.writes.front().bytes < 4) {
      emit("alu", sources_, results_);
      return;
    }
    emit(operation_, {results_.front()}, {reg::temporary}).plain_move = true;
    emit(operation_, {results_.back()}, {results_.front()}).plain_move = true;
    emit(operation_, {reg::temporary}, {results_.back()}).plain_move = true;
  }

  void crack_new(const Extension& extension) {
    const auto immediate = [this](int at) { return at < 0 ? 0 : instruction_.operands[at].immediate; };
    const auto table = static_cast<uint8_t>(immediate(extension.table_number));
    const bool aliased = immediate(extension.table_aliased) != 0;
    if (extension.syncs_table) add(results_, reg::first_table + table);
    if (extension.table_bytes != 0 && !aliased) add(sources_, reg::first_table + table);
    MicroOp& op = emit(operation_, sources_, results_);
    if (extension.syncs_table) op.role = Role::table_sync;
    if (extension.read_bytes != 0) op.role = extension.table_bytes != 0 ? Role::table_read : Role::load;
    op.trace_word = words_.operand;
    op.bytes = static_cast<uint8_t>(extension.read_bytes);
    op.table_bytes = static_cast<uint16_t>(extension.table_bytes);
    op.table = table;
    op.aliased = aliased;
  }

  void crack_memory() {
    const bool moves = operation_.ends_with("move");
    if (moves && instruction_.stores) {
      store(sources_.empty() ? reg::none : sources_.front());
    } else if (moves && sources_.empty()) {
      load(results_);
    } else {
      if (instruction_.loads) {
        load({reg::temporary});
        add(sources_, reg::temporary);
      }
      if (instruction_.stores) add(results_, reg::temporary);
      emit(operation_, sources_, results_).fusion = instruction_.loads ? Fusion::micro : Fusion::none;
      if (instruction_.stores) store(reg::temporary);
    }
  }

  void crack_registers() {
    static const std::set<std::string_view> kPlainMoves{"mov",    "movdqa", "movdqu", "movaps",
                                                        "movups", "movapd", "movupd"};
    for (const uint8_t name : address()) add(sources_, name);
    // A move of a register to itself is there to clear the upper half, which renaming cannot do.
    emit(operation_, sources_, results_).plain_move = kPlainMoves.contains(instruction_.mnemonic) &&
                                                      instruction_.reads.size() == 1 && sources_.size() == 1 &&
                                                      sources_ != results_;
  }

  const Instruction& instruction_;
  std::string_view operation_;
  TraceWords words_;
  std::vector<MicroOp>& out_;
  Names sources_, results_;
  bool fits_ = true;
};

}  // namespace

bool crack(const Instruction& instruction, const Instruction* previous, TraceWords words,
           std::vector<timing::MicroOp>& micro_ops) {
  const std::optional<Traits> traits = traits_of(instruction);
  return traits && Cracker(instruction, *traits, words, micro_ops).run(previous);
}

}  // namespace ciphersim::decode
