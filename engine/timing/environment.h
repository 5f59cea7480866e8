// Every part of a core whose answers depend on addresses or values: the caches, the load/store unit and the divider.
// The pipeline learns of them only by the questions here, so its cycles follow from its blocks and these answers.
#pragma once

#include <cstdint>

#include "timing/binding.h"
#include "timing/core.h"
#include "timing/load_store_unit.h"
#include "timing/micro_op_cache.h"
#include "timing/pipeline.h"
#include "timing/resident_blocks.h"

namespace ciphersim::timing {

// A micro-op comes with its `index` in the block. kDetailed is as in Pipeline.
class Environment {
 public:
  Environment(Core& core, uint64_t space)
      : core_(core), micro_op_cache_(core.machine.front_end.value_or(FrontEndKeys{})), data_(core, space) {}

  // No other thread will use the core's caches, so blocks that they are known to hold can skip their look-ups.
  void own_core() { owns_core_ = true; }

  // The next questions are about the execution of `block` that has this trace record.
  void begin_block(ThreadBlock& block, const uint32_t* record) {
    block_ = &block;
    predictors_ = block.predictors.data();
    record_ = record;
  }

  [[nodiscard]] uint32_t address_of(const BoundOp& op) const { return record_[op.trace_word]; }
  [[nodiscard]] Cycle committed() const { return data_.committed(); }

  // Fetch reaches the block in `cycle`. A block that is not sought in the micro-op cache counts as resident there.
  [[gnu::always_inline]] Resident enter(Cycle cycle, bool seeks_micro_ops) {
    if (!owns_core_) return {.lines = false, .micro_ops = !seeks_micro_ops};
    core_.memory.reach(cycle);
    // A thread's fetch waits for each line that it misses, so a line that is still there has also arrived.
    const auto use_lines = [this, cycle](const ThreadBlock& block) {
      core_.memory.fetch(block.address, cycle);
      for (const BoundOp& op : block.ops) {
        if (op.new_line != 0 && !op.fused) core_.memory.fetch(op.new_line, cycle);
      }
    };
    const auto use_pieces = [this](const ThreadBlock& block) {
      for (const Encoded& instruction : block.instructions) {
        if (instruction.piece.starts != 0) holds(instruction, 0);
      }
    };
    return {in_lines_.skips(*block_, core_.memory.code_fills(), use_lines),
            !seeks_micro_ops || in_micro_op_cache_.skips(*block_, micro_op_cache_.misses(), use_pieces)};
  }

  // Gives the cycle, from `cycle` on, in which the instruction cache has this address.
  template <bool kDetailed>
  [[gnu::always_inline]] Cycle fetch(uint32_t address, Cycle cycle) {
    return core_.memory.fetch(data_.in_space<kDetailed>(address), cycle);
  }

  // Says whether the micro-op cache holds the piece that starts with this instruction.
  bool holds(const Encoded& instruction, uint32_t /*index*/) {
    return micro_op_cache_.holds_or_fills(instruction.address, instruction.piece);
  }

  // Gives the cycles that its operands add to a division.
  Cycle divide(const BoundOp& op, uint32_t /*index*/, Cycle dispatched, Cycle issued) {
    return core_.divider.extra_cycles(record_ + op.trace_word, op.bytes, op.is_signed, issued, dispatched);
  }

  // These four are those of LoadStoreUnit.
  template <bool kDetailed>
  [[nodiscard, gnu::always_inline]] Feed feed(const BoundOp& op, uint32_t index, Cycle dispatched,
                                              Cycle operands_ready) {
    return data_.feed<kDetailed>(op, predictors_[index], address_of(op), dispatched, operands_ready);
  }
  template <bool kDetailed>
  [[gnu::always_inline]] Loaded read(const BoundOp& op, uint32_t index, const Feed& feed, Cycle issued) {
    return data_.read<kDetailed>(op, predictors_[index], address_of(op), feed, issued);
  }
  template <bool kDetailed>
  [[gnu::always_inline]] bool load_plainly(uint32_t index, uint16_t trace_word, uint32_t bytes, Cycle operands_ready,
                                           const Stages& at) {
    return data_.load_plainly<kDetailed>(predictors_[index], record_[trace_word], bytes, operands_ready, at);
  }
  template <bool kDetailed>
  [[gnu::always_inline]] void store(const BoundOp& op, uint32_t /*index*/, Stages& at) {
    data_.store<kDetailed>(op, address_of(op), at);
  }

 private:
  Core& core_;
  bool owns_core_ = false;
  ThreadBlock* block_ = nullptr;
  LoadPredictor* predictors_ = nullptr;
  const uint32_t* record_ = nullptr;
  MicroOpCache micro_op_cache_;
  ResidentBlocks<ThreadBlock, &ThreadBlock::in_lines> in_lines_;
  ResidentBlocks<ThreadBlock, &ThreadBlock::in_micro_op_cache> in_micro_op_cache_;
  LoadStoreUnit data_;
};

}  // namespace ciphersim::timing
