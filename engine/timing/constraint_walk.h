// Applies the rows of constraints.h to one thread's micro-ops, in program order.
// The rows are unrolled at compile time, so each costs a comparison and no search of the table.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "timing/constraints.h"
#include "timing/ring.h"
#include "timing/slot_history.h"

namespace ciphersim::timing {

constexpr Cycle kLongAgo = -(Cycle{1} << 60);

template <Source kSource, size_t kRow = 0, typename Apply>
[[gnu::always_inline]] inline void for_each_row(const Apply& apply) {
  if constexpr (kRow < kConstraints.size()) {
    if constexpr (kConstraints[kRow].source == kSource) apply.template operator()<kRow>();
    for_each_row<kSource, kRow + 1>(apply);
  }
}

// Delays `at` by the rows that make its stage `kStage` wait for `source`, which has the role `kSource`.
template <Stage kStage, Source kSource>
[[gnu::always_inline]] inline void wait_for(const Machine& machine, const Stages& source, const BoundOp& op,
                                            Stages& at) {
  for_each_row<kSource>([&]<size_t kRow>() __attribute__((always_inline)) {
    constexpr Constraint row = kConstraints[kRow];
    if constexpr (row.stage == kStage) {
      if (row.applies(machine, op)) at[kStage] = later(at[kStage], source[row.after] + row.delay(machine, op));
    }
  });
}

// This applies the rows that look back at earlier slots and at the entries of queues.
class ConstraintWalk {
 public:
  explicit ConstraintWalk(const Machine& machine);

  // Gives the number of the slot that follows `slot`. The numbers start again with each chunk.
  [[gnu::always_inline]] int64_t next_slot(int64_t slot) {
    if (slot != SlotHistory::kChunkSlots) [[likely]]
      return slot + 1;
    begin_chunk();
    return 1;
  }

  // Delays `at` by the rows that make `kStage` of the slot numbered `slot` wait for an earlier slot.
  template <Stage kStage>
  [[gnu::always_inline]] void wait_for_slots(int64_t slot, const BoundOp& op, Stages& at) const {
    for_each_row<Source::earlier_slot>([&]<size_t kRow>() __attribute__((always_inline)) {
      constexpr Constraint row = kConstraints[kRow];
      if constexpr (row.stage == kStage) {
        const Cycle earliest = earlier_slots_[kRow][slot] + row.delay(machine_, op);
        if (row.applies(machine_, op)) at[kStage] = later(at[kStage], earliest);
      }
    });
  }

  // Notes the slot's cycles for later slots. Each micro-op of a slot replaces what the one before it noted.
  [[gnu::always_inline]] void leave_slot(int64_t slot, const Stages& at) {
    for_each_row<Source::earlier_slot>([&]<size_t kRow>() __attribute__((always_inline)) {
      constexpr Stage after = kConstraints[kRow].after;
      if constexpr (first_slot_row(after) == kRow) chunks_[kRow][slot] = at[after];
    });
  }

  // Delays `at` until each of the micro-op's queues has an entry for it. Only accesses to memory have such queues.
  [[gnu::always_inline]] void enter_queues(const BoundOp& op, Stages& at) {
    for_each_row<Source::earlier_in_queue>([&]<size_t kRow>() __attribute__((always_inline)) {
      constexpr Constraint row = kConstraints[kRow];
      if (!row.applies(machine_, op)) return;
      at[row.stage] = later(at[row.stage], queues_[kRow][++entries_[kRow] - distances_[kRow]]);
    });
  }

  [[gnu::always_inline]] void leave_queues(const BoundOp& op, const Stages& at) {
    for_each_row<Source::earlier_in_queue>([&]<size_t kRow>() __attribute__((always_inline)) {
      constexpr Constraint row = kConstraints[kRow];
      if (row.applies(machine_, op)) queues_[kRow][entries_[kRow]] = at[row.after] + row.delay(machine_, op);
    });
  }

  // `slot` is the last slot, and no later micro-op reaches a stage before `earliest` does.
  void transfer(Snapshot& snapshot, int64_t slot, const Stages& earliest);

 private:
  static constexpr size_t kRows = kConstraints.size();

  // The rows that look at one stage of earlier slots share the history of the first of them.
  static constexpr size_t first_slot_row(Stage after) {
    size_t row = 0;
    while (kConstraints[row].source != Source::earlier_slot || kConstraints[row].after != after) ++row;
    return row;
  }

  inline void point_at_chunks();
  [[gnu::noinline]] void begin_chunk() {
    for (size_t at = 0; at < kRows; ++at) {
      if (chunks_[at] != nullptr) slots_[at].begin_chunk();
    }
    point_at_chunks();
  }

  // An unlimited row looks here, which is quicker than testing for it at every micro-op.
  static constexpr auto kNoLimit = [] {
    std::array<Cycle, SlotHistory::kChunkSlots + 1> cycles{};
    cycles.fill(kLongAgo);
    return cycles;
  }();

  const Machine& machine_;
  // The rest are indexed by row. Given a slot's number, these two have its own cycle and that of the row's source.
  std::array<Cycle*, kRows> chunks_{};
  std::array<const Cycle*, kRows> earlier_slots_{};
  std::array<SlotHistory, kRows> slots_;
  // These have the cycles in which a queue's recent entries reached the row's stage `after`.
  std::array<Ring<Cycle>, kRows> queues_;
  std::array<uint64_t, kRows> entries_{};  // These count the micro-ops that have entered each queue.
  std::array<int64_t, kRows> distances_{};
};

inline ConstraintWalk::ConstraintWalk(const Machine& machine) : machine_(machine) {
  std::array<int64_t, kRows> reaches{};
  for (size_t at = 0; at < kRows; ++at) {
    const Constraint& row = kConstraints[at];
    if (row.source != Source::earlier_slot && row.source != Source::earlier_in_queue) continue;
    distances_[at] = row.distance(machine);
    if (row.source == Source::earlier_in_queue) {
      queues_[at] = Ring<Cycle>(distances_[at]);
    } else if (const size_t first = first_slot_row(row.after); distances_[at] != kUnlimited) {
      reaches[first] = std::max(reaches[first], distances_[at]);
    }
  }
  for (size_t at = 0; at < kRows; ++at) {
    if (reaches[at] != 0) slots_[at] = SlotHistory(reaches[at]);
  }
  point_at_chunks();
}

void ConstraintWalk::point_at_chunks() {
  for_each_row<Source::earlier_slot>([this]<size_t kRow>() {
    constexpr size_t kFirst = first_slot_row(kConstraints[kRow].after);
    chunks_[kFirst] = slots_[kFirst].chunk();
    earlier_slots_[kRow] = distances_[kRow] == kUnlimited ? kNoLimit.data() : chunks_[kFirst] - distances_[kRow];
  });
}

}  // namespace ciphersim::timing
