#include "trace/translator.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "decode/prefixes.h"
#include "failure.h"
#include "trace/block_builder.h"
#include "trace/operand_log.h"

namespace ciphersim::trace {

using decode::Address, decode::Flow, decode::Instruction;
using decode::kRax, decode::kRcx, decode::kRdi, decode::kRsi, decode::kRsp;
namespace prefix = decode::prefix;

namespace {

// Gives the address of a word of the record, when %rcx has the cursor. That is already past the record.
Address word_of(const TracedBlock& block, uint16_t word) {
  return relative(kRcx, 4 * (word - static_cast<int32_t>(block.record_words)));
}

// Copies whole words through %rax, which is the guest's whenever an address is used.
void emit_word_copy(Emitter& code, Address to, Address from, int bytes) {
  code.store(absolute(&guest().spilled_rax), kRax);
  for (int at = 0; at < bytes; at += 8, from.displacement += 8, to.displacement += 8) {
    code.load(kRax, from);
    code.store(to, kRax);
    code.load(kRax, absolute(&guest().spilled_rax));
  }
}

Address place_of_state(decode::Register reg) { return absolute(guest().state_registers[reg.number].data()); }

// Folds a whole state register into one word, as 3 times the digest so far plus the next word. `lea` keeps the flags.
void emit_state_digest(Emitter& code, const Address& to, const Instruction& instruction, decode::Register reg) {
  int bytes = 0;
  for (const auto& argument : instruction.semantics.value_or(decode::SemanticsCall{}).arguments) {
    if (argument.reg.file == reg.file && argument.reg.number == reg.number) bytes = argument.bytes;
  }
  Address tripled = sum_of(kRax, kRax);
  tripled.scale = 2;
  spill_scratch(code);
  code.load_constant(kRax, 0);
  for (Address word = place_of_state(reg); bytes > 0; bytes -= 8, word.displacement += 8) {
    code.load(kRcx, word);
    code.lea(kRax, tripled);
    code.lea(kRax, sum_of(kRax, kRcx));
  }
  code.store(to, kRax);
  restore_scratch(code);
}

void call_routine(const Routine* routine) { (*routine)(); }

}  // namespace

Translator::Translator(const decode::Image& image, const decode::Decoder& decoder,
                       std::span<const decode::Extension> extensions, const Processor& processor, bool log_values)
    : image_(image),
      decoder_(decoder),
      processor_(processor),
      extensions_(extensions),
      log_values_(log_values),
      vectors_(processor.host.vector_bytes(), 16),
      stubs_(code_, vectors_, extensions) {}

uint64_t Translator::translate(uint64_t address) {
  if (const auto known = translations_.find(address); known != translations_.end()) return known->second;

  const auto [entry, is_new] = block_ids_.try_emplace(address, blocks_.size());
  if (is_new) add_block(blocks_, address, image_, decoder_, processor_.string_bytes(), log_values_, stops_);
  if (is_new && logs_operands_) add_operand_log(blocks_[entry->second]);
  const TracedBlock& block = blocks_[entry->second];
  make_room_for(block);
  const uint64_t start = translations_[address] = code_.here();
  emit_block(block);
  return start;
}

void Translator::stop_at(uint64_t address) {
  if (stops_.insert(address).second) forget_code();
}

void Translator::forget_code() {
  block_ids_.clear();
  drop_translations();
}

// Translated code keeps up only as much vector state as the guest has used so far, so that AVX-512 costs nothing for
// code without it. The first block that needs more makes all earlier translations stale, which happens twice at most.
void Translator::make_room_for(const TracedBlock& block) {
  int bytes = 0;
  for (const Instruction& instruction : block.instructions) {
    bytes = std::max(bytes, saves_or_restores_state(instruction) ? 64 : vector_bytes_needed(instruction));
  }
  if (bytes <= vectors_.guest_bytes()) return;
  vectors_ = VectorRegisters(processor_.host.vector_bytes(), bytes);
  stubs_ = Stubs(code_, vectors_, extensions_);
  drop_translations();
}

void Translator::drop_translations() {
  // The address before a block's cannot be the target that selects its entry.
  for (const auto& [address, code] : translations_) guest().negated_targets[address % Guest::kTargets] = -(address - 1);
  translations_.clear();
}

void Translator::emit_block(const TracedBlock& block) {
  cleared_.reset();
  emit_entry(block);
  for (size_t index = 0; index < block.instructions.size(); ++index) {
    guest_addresses_[code_.here()] = block.instructions[index].address;
    emit_operands(block, index, false);
    if (!emit_instruction(block, index)) {
      // The executor refuses the instruction when it is reached, unless the guest handles the fault.
      set_parked(false);
      code_.bytes({opcode::escape, opcode::ud2});
      return;
    }
    for (const LoggedValue& value : block.values) {
      if (value.instruction == index) emit_value(block, value);
    }
    emit_operands(block, index, true);
  }
  set_parked(false);
  const Instruction& last = block.instructions.back();
  if (last.description.flow == Flow::next && !trap_of(last)) emit_link(code_.jump(0), last.end_address());
}

// Returns false if the machine lacks the instruction, or if there is no way to execute it here.
bool Translator::emit_instruction(const TracedBlock& block, size_t index) {
  const Instruction& instruction = block.instructions[index];
  if (processor_.faults_on(instruction)) return false;
  processor_.check(instruction, image_);
  if (instruction.semantics && !processor_.host.replaces_semantics(instruction)) {
    set_parked(false);
    emit_semantics_call(block, index, *instruction.semantics);
    return true;
  }
  // The guest has no shadow stack, even if the engine has one.
  if (instruction.mnemonic.starts_with("rdssp")) return true;
  Routine stand_in = stand_in_for(instruction, processor_);
  if (!stand_in && processor_.host.lacking_feature(instruction)) return false;

  const uint16_t word = block.words[index].operand;
  if (instruction.gather_lanes != 0) {
    emit_routine_call(instruction, lane_logger(instruction, block.record_words - word));
  } else if (word != 0 && instruction.memory) {
    emit_log(block, word, *instruction.memory);
  }
  if (stand_in) {
    const bool moves_x87 = saves_or_restores_state(instruction);
    if (moves_x87) code_.with_address(opcode::fxsave, absolute(&guest().floating_point));
    emit_routine_call(instruction, std::move(stand_in));
    if (moves_x87) code_.with_address(opcode::fxrstor, absolute(&guest().floating_point));
  } else {
    set_parked(false);
    emit_on_host(block, index);
  }
  return true;
}

// The guest stays parked from one routine to the next, so a run of them shares the cost.
void Translator::set_parked(bool parked) {
  if (parked && !is_parked_) stubs_.park(code_);
  if (!parked && is_parked_) stubs_.unpark(code_);
  is_parked_ = parked;
}

void Translator::emit_routine_call(const Instruction& instruction, Routine routine) {
  set_parked(true);
  code_.store_constant(absolute(&guest().executing), instruction.address);
  code_.load_constant(kRdi, reinterpret_cast<uint64_t>(&routines_.emplace_back(std::move(routine))));
  code_.load_constant(kRax, reinterpret_cast<uint64_t>(&call_routine));
  code_.with_register(opcode::call_indirect, kRax);
  cleared_.reset();
}

// The host has cleared the rest of its own registers, but not their parts in memory.
void Translator::emit_clearing(const Instruction& instruction) {
  if (instruction.encoding == decode::Encoding::legacy) return;
  std::bitset<16> written;
  if (instruction.mnemonic == "vzeroupper" || instruction.mnemonic == "vzeroall") written.set();
  for (const decode::Register reg : instruction.results()) {
    if (reg.file == decode::RegisterFile::vector && reg.number < written.size()) written.set(reg.number);
  }
  for (size_t number = 0; number < written.size(); ++number) {
    if (written[number] && !cleared_[number]) vectors_.clear_part_in_memory(code_, number);
  }
  cleared_ |= written;
}

uint64_t Translator::guest_address_of(uint64_t host_address) const {
  const auto after = guest_addresses_.upper_bound(host_address);
  const bool is_translated_code = host_address < layout::end && after != guest_addresses_.begin();
  return is_translated_code ? std::prev(after)->second : guest().executing;
}

// Leaves if the trace is full. Otherwise it starts a record with the block's id, and moves the cursor past the record.
void Translator::emit_entry(const TracedBlock& block) {
  Guest& state = guest();
  code_.store(absolute(&state.spilled_rcx), kRcx);
  const uint8_t* third_byte_of_cursor = reinterpret_cast<uint8_t*>(&state.cursor) + 2;
  code_.with_address(opcode::movzx_byte, false, kRcx, absolute(third_byte_of_cursor));
  const uint64_t has_room = code_.skip(opcode::jrcxz);
  code_.load(kRcx, absolute(&state.spilled_rcx));
  emit_exit(block.address, kResume);
  code_.land(has_room);
  code_.load(kRcx, absolute(&state.cursor));
  code_.store_constant(relative(kRcx, 0), block.id, false);
  code_.lea(kRcx, relative(kRcx, static_cast<int32_t>(4 * block.record_words)));
  code_.store(absolute(&state.cursor), kRcx);
  code_.load(kRcx, absolute(&state.spilled_rcx));
}

// Writes the low 32 bits of an address into a word of the record.
void Translator::emit_log(const TracedBlock& block, uint16_t word, Address address) {
  const bool thread_local_base = std::exchange(address.thread_local_base, false);
  spill_scratch(code_);
  const auto fetch = [this](decode::Register& reg, uint8_t scratch) {
    if (reg.exists()) code_.load(scratch, absolute(&guest().registers.general[std::exchange(reg.number, scratch)]));
  };
  if (is_parked_) {
    fetch(address.base, kRax);
    fetch(address.index, kRcx);
  }
  code_.lea(kRax, address, false);
  if (thread_local_base) {
    code_.load(kRcx, absolute(&guest().registers.thread_base));
    code_.lea(kRax, sum_of(kRax, kRcx), false);
  }
  code_.load(kRcx, absolute(&guest().cursor));
  code_.store(word_of(block, word), kRax, false);
  restore_scratch(code_);
}

// Writes a general register other than %rcx into two words of the record.
void Translator::emit_register_log(const TracedBlock& block, uint16_t word, uint8_t reg) {
  spill_scratch(code_);
  code_.load(kRcx, absolute(&guest().cursor));
  code_.store(word_of(block, word), reg);
  restore_scratch(code_);
}

void Translator::emit_value(const TracedBlock& block, const LoggedValue& value) {
  decode::Register reg = block.instructions[value.instruction].results()[value.position];
  reg.bytes = 4 * value.words;
  const auto* copy = reinterpret_cast<const uint32_t*>(&guest().spilled_vector);
  set_parked(false);
  if (reg.file == decode::RegisterFile::general) {
    code_.store(absolute(copy), reg.number);
  } else if (reg.file == decode::RegisterFile::state) {
    emit_state_digest(code_, absolute(copy), block.instructions[value.instruction], reg);
  } else {
    vectors_.store(code_, copy, reg);
  }
  spill_scratch(code_);
  code_.load(kRcx, absolute(&guest().cursor));
  for (int at = 0; at < value.words; at += 2) {
    code_.load(kRax, absolute(copy + at));
    code_.store(word_of(block, value.word + at), kRax);
  }
  restore_scratch(code_);
}

void Translator::emit_operands(const TracedBlock& block, size_t index, bool are_results) {
  for (const LoggedOperand& logged : block.operands) {
    if (logged.instruction != index || (logged.kind == LoggedOperand::Kind::result) != are_results) continue;
    set_parked(false);
    emit_operand(code_, vectors_, block, logged);
  }
}

void Translator::emit_on_host(const TracedBlock& block, size_t index) {
  const Instruction& instruction = block.instructions[index];
  const decode::TraceWords words = block.words[index];
  const decode::Description& description = instruction.description;
  if (words.operand != 0 && !instruction.memory) {
    emit_log(block, words.operand, description.has(decode::kStringDestination) ? relative(kRdi, 0) : Address{});
    emit_log(block, words.operand + 1, description.has(decode::kStringSource) ? relative(kRsi, 0) : Address{});
  }
  if (const auto address = stack_address_of(instruction)) emit_log(block, words.stack, *address);

  if (const auto trap = trap_of(instruction)) {
    if (trap == kString) emit_repeated(block);
    emit_exit(instruction.end_address(), *trap);
  } else if (description.flow == Flow::conditional) {
    emit_conditional_branch(instruction);
  } else if (description.flow != Flow::next) {
    emit_branch(instruction);
  } else if (words.division != 0) {
    emit_register_log(block, words.division, decode::kRdx);
    emit_copy(instruction);
    emit_register_log(block, words.division + 2, kRax);
  } else {
    emit_copy(instruction);
    emit_clearing(instruction);
  }
}

// The instruction runs whole. The executor then makes its iterations' records from the registers before and after.
void Translator::emit_repeated(const TracedBlock& block) {
  Guest::Repeat& repeat = guest().repeat;
  code_.store_constant(absolute(&repeat.block), block.id);
  code_.store(absolute(&repeat.destination), kRdi);
  code_.store(absolute(&repeat.source), kRsi);
  code_.store(absolute(&repeat.count), kRcx);
  emit_copy(block.instructions.back());
}

// A copy differs from the instruction in its segment prefix, and in a displacement from %rip.
void Translator::emit_copy(const Instruction& instruction) {
  const std::span<uint8_t> copy(at_address<uint8_t>(code_.here()), instruction.bytes.size());
  code_.bytes(instruction.bytes);
  // The host needs its own %fs, so the guest's is in %gs.
  std::ranges::replace(copy.first(prefix::prefixes_of(copy).size()), prefix::fs, prefix::gs);
  if (instruction.rip_relative) move_displacement(instruction, copy);
}

// Makes the copy of an instruction reach the address that the original reaches from %rip.
void Translator::move_displacement(const Instruction& instruction, std::span<uint8_t> copy) const {
  const int32_t target = instruction.memory.value_or(Address{}).displacement;
  const auto before = static_cast<int32_t>(target - instruction.end_address());
  const auto start = static_cast<uint32_t>(code_.here() - copy.size());
  const int64_t after = int64_t{before} + instruction.address - start;
  // The displacement follows a ModRM byte. Other bytes can look like these five, so the decoder has the last word.
  for (size_t at = 1; at + 4 <= copy.size() && after >= INT32_MIN; ++at) {
    if (!modrm::is_rip_relative(copy[at - 1]) || std::memcmp(&copy[at], &before, 4) != 0) continue;
    std::memcpy(&copy[at], &after, 4);
    const std::optional<Instruction> moved = decoder_.decode(start, copy);
    if (moved && moved->rip_relative && moved->memory && moved->memory->displacement == target) return;
    std::memcpy(&copy[at], &before, 4);
  }
  throw Failure(Blame::request, "cannot run `" + instruction.text + "` at " + image_.describe(instruction.address) +
                                    ": its address is out of reach from the translated code");
}

// Copies the memory operand into the frame. It has 4, 8, 16, 32 or 64 bytes.
void Translator::emit_memory_argument(const Instruction& instruction, const Address& slot) {
  const Address address = instruction.memory.value_or(Address{});
  if (instruction.memory_bytes > 16) {
    emit_word_copy(code_, slot, address, instruction.memory_bytes);
    return;
  }
  if (instruction.memory_bytes < 16) {
    Address high_half = slot;
    high_half.displacement += 8;
    spill_scratch(code_);
    code_.load(kRax, address, instruction.memory_bytes == 8);
    code_.store(slot, kRax);
    code_.store_constant(high_half, 0);
    restore_scratch(code_);
    return;
  }
  // Like the real instruction, only the SSE form faults if the address is unaligned.
  const bool is_sse = instruction.encoding == decode::Encoding::legacy;
  code_.store_vector(absolute(&guest().spilled_vector), 0);
  code_.with_address(is_sse ? opcode::movaps_load : opcode::movups_load, false, 0, address);
  code_.store_vector(slot, 0);
  code_.load_vector(0, absolute(&guest().spilled_vector));
}

// Copies the arguments into the frame, calls the semantics on the host's stack, and copies the results back.
void Translator::emit_semantics_call(const TracedBlock& block, size_t index, const decode::SemanticsCall& call) {
  Guest& state = guest();
  const Instruction& instruction = block.instructions[index];
  const uint16_t word = block.words[index].operand;
  for (const decode::SemanticsCall::Argument& value : call.arguments) {
    const Address slot = absolute(&state.frame.operands[value.cell]);
    if (!value.read) continue;
    if (value.in_memory && instruction.memory) {
      emit_log(block, word, *instruction.memory);
      emit_memory_argument(instruction, slot);
    } else if (value.reg.file == decode::RegisterFile::general) {
      code_.store(slot, value.reg.number);
    } else if (value.reg.file == decode::RegisterFile::state) {
      emit_word_copy(code_, slot, place_of_state(value.reg), value.bytes);
    } else if (value.reg.exists()) {
      vectors_.store(code_, &state.frame.operands[value.cell], value.reg);
    } else {
      code_.store_constant(slot, static_cast<uint32_t>(value.immediate));
    }
  }
  if (instruction.table.base.exists()) emit_log(block, word + 1, relative(instruction.table.base.number, 0));

  code_.store_constant(absolute(&state.frame.width), call.width_bits);
  code_.store_constant(absolute(&state.executing), instruction.address);
  code_.store(absolute(&state.guest_stack), kRsp);
  code_.load(kRsp, absolute(&state.host_stack));
  if (call.uses_flags) {
    code_.bytes({opcode::pushf});
    code_.with_address(opcode::pop_memory, absolute(&state.frame.flags));
  }
  code_.call(stubs_.semantics.at(call.execute));
  if (call.changes_flags) {
    code_.with_address(opcode::push_memory, absolute(&state.frame.flags));
    code_.bytes({opcode::popf});
  }
  if (call.gives_address) {
    code_.load(kRsp, absolute(&state.frame.address));
    emit_log(block, word, relative(kRsp, 0));
  }
  code_.load(kRsp, absolute(&state.guest_stack));

  for (const decode::SemanticsCall::Argument& value : call.arguments) {
    const cs_xmm* cell = &state.frame.operands[value.cell];
    if (!value.written) continue;
    if (value.reg.file == decode::RegisterFile::general) {
      code_.load(value.reg.number, absolute(cell), value.bytes == 8);
    } else if (value.reg.file == decode::RegisterFile::state) {
      emit_word_copy(code_, place_of_state(value.reg), absolute(cell), value.bytes);
    } else {
      vectors_.load(code_, value.reg, cell, instruction.encoding != decode::Encoding::legacy);
      cleared_.reset();
    }
  }
}

// The branch becomes its short form, which hops over the jump that falls through.
void Translator::emit_conditional_branch(const Instruction& instruction) {
  constexpr size_t kShortBytes = 2, kNearBytes = 6;
  const std::span<const uint8_t> bytes = instruction.bytes;
  uint8_t short_opcode = bytes.last(kShortBytes)[0];
  if (bytes.size() >= kNearBytes && bytes.last(kNearBytes)[0] == opcode::escape) {
    const uint8_t condition = bytes.last(kNearBytes)[1] - opcode::jcc_near;
    short_opcode = opcode::jcc_short + condition;
  } else if (bytes.front() == prefix::address_size) {
    code_.bytes({prefix::address_size});  // This makes jrcxz and loop use %ecx.
  }
  const uint64_t taken = code_.skip(short_opcode);
  const uint64_t fall_through = code_.jump(0);
  code_.land(taken);
  emit_link(code_.jump(0), instruction.target);
  emit_link(fall_through, instruction.end_address());
}

// A return or an indirect branch leaves its target in `next`, for the stub that looks it up.
void Translator::emit_branch(const Instruction& instruction) {
  const Address next = absolute(&guest().next);
  const Flow flow = instruction.description.flow;
  const bool direct = flow != Flow::ret && instruction.operands[0].is_constant();
  if (flow == Flow::ret) {
    code_.with_address(opcode::pop_memory, next);
    if (instruction.is(decode::kConstant)) {
      code_.lea(kRsp, relative(kRsp, static_cast<uint16_t>(instruction.operands[0].immediate)));
    }
  } else if (instruction.memory) {
    spill_scratch(code_);
    code_.load(kRax, *instruction.memory);
    code_.store(next, kRax);
    restore_scratch(code_);
  } else if (!direct) {
    code_.store(next, instruction.operands[0].reg.number);
  }
  if (flow == Flow::call) {
    code_.bytes({opcode::push_constant});
    code_.word(instruction.end_address());
  }
  if (!direct && !stops_.empty()) emit_frame_check();
  const uint64_t jump = code_.jump(stubs_.indirect);
  if (direct) emit_link(jump, instruction.target);
}

// A compare would change the flags, so this tests the top byte of a difference, which is zero unless that is negative.
void Translator::emit_frame_check() {
  Guest& state = guest();
  code_.store(absolute(&state.spilled_rcx), kRcx);
  code_.load(kRcx, absolute(&state.negated_frame_end));
  code_.lea(kRcx, sum_of(kRsp, kRcx));
  code_.store(absolute(&state.spilled_rax), kRcx);
  code_.with_address(opcode::movzx_byte, false, kRcx, absolute(reinterpret_cast<uint8_t*>(&state.spilled_rax) + 7));
  const uint64_t has_left = code_.skip(opcode::jrcxz);
  const uint64_t is_inside = code_.jump(0);
  code_.land(has_left);
  code_.load(kRcx, absolute(&state.spilled_rcx));
  code_.store_constant(absolute(&state.exit), kLeftFrame);
  code_.jump(stubs_.leave);
  Emitter::retarget(is_inside, code_.here());
  code_.load(kRcx, absolute(&state.spilled_rcx));
}

void Translator::emit_exit(uint32_t next, uint64_t exit) {
  code_.store_constant(absolute(&guest().next), next);
  code_.store_constant(absolute(&guest().exit), static_cast<uint32_t>(exit));
  code_.jump(stubs_.leave);
}

// Until it is first taken, a jump leads to an exit that asks for it to be linked.
void Translator::emit_link(uint64_t jump_place, uint32_t next) {
  Emitter::retarget(jump_place, code_.here());
  emit_exit(next, jump_place);
}

}  // namespace ciphersim::trace
