// Who issues in which cycle: the issue width, the units and the scheduler's entries.
// Micro-ops book in program order, which is oldest-first selection. A unit that stays busy is booked only where it
// is free for the whole time, so a younger operation never delays an older one, as it can in hardware.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "timing/busy_ports.h"
#include "timing/machine.h"

namespace ciphersim::timing {

class Snapshot;
struct PortScheduler;

class IssueTable {
 public:
  // The slots of a port's cycle that a one-cycle operation, a longer one, and a longer one's result take.
  // Only the last two fit together.
  static constexpr int kQuickSlots = 4, kLongSlots = 6, kResultSlots = 1;
  // A later part of a wide vector takes these, which also leave room for a result only.
  static constexpr int kPartSlots = 8;

  struct Need {
    int pool = 0;
    int slots = 0;
    int capacity = kUnlimited;
  };

  // A claim is what one kind of operation takes when it issues.
  struct Claim {
    Need shared;
    Need own;
    int busy_cycles = 1;
    bool free = false;  // Nothing can hold it up.
    // No cycle in this range has room. Without it, a deep window would search the same cycles again and again.
    Cycle full_from = 0;
    Cycle full_until = 0;
    // NOLINTNEXTLINE(readability-redundant-member-init): lets an initialiser leave it out
    std::vector<Claim*> choices = {};         // Where there are ports, it needs any one of these.
    std::array<uint8_t, kMostPorts> ports{};  // These are the pools of its choices.
    bool round_robin = false;                 // It takes its ports in turn, as loads do.
    bool alternates = false;                  // It runs in parts, and so avoids the port of the last that did.
    bool uncounted = false;                   // It is a late result, which takes a port but was not bound to it.
    int result_after = 0;                     // Its results first pass this many cycles after its issue.
    int result_cycles = 0;
    bool waits_for_results = false;  // It waits while the result of a longer operation passes.
    Claim* later_part = nullptr;     // Each part of a wide vector after the first takes this.
    int later_parts = 0;
    bool is_later_part = false;     // It needs no issue slot.
    int closes_for = 0;             // It keeps `core.closed_by_zmm` closed for this many cycles from its issue.
    Claim* while_closed = nullptr;  // This has the choices that are then left.
    bool has_sequel = false;        // It has results that pass, has later parts, or closes ports.
    bool is_on_port = false;        // It needs one port, no issue slot, and no unit for longer than a cycle.
    PortBinding binding = PortBinding::issue;  // This rule picks one of its choices.
    PortScheduler* scheduler = nullptr;  // It waits here, if its port or its first choice has a scheduler of its own.
  };

  using PortCounts = std::array<int, kMostPorts + 1>;

  // Pools are numbered from 1, and the first are the ports.
  IssueTable(int issue_width, int scheduler, int ports);

  // Makes room for the pools up to this one. Rows stay short, since a kernel uses few of a machine's operations.
  void add_pool(int pool);

  [[nodiscard]] Claim claim(Need shared, Need own, int busy_cycles) const;

  // Takes a scheduler entry and returns the cycle in which that was possible.
  [[gnu::always_inline]] Cycle enter_scheduler(Cycle dispatch) {
    if (scheduler_ == kUnlimited) return dispatch;
    if (waiting_ >= scheduler_) {
      waiting_after(dispatch);
      while (waiting_ >= scheduler_) waiting_after(++dispatch);
    }
    ++waiting_;
    return dispatch;
  }

  // Books the first cycle from `ready` that has room. Nothing will be booked at or before `dispatch` any more.
  [[gnu::always_inline]] Cycle book(Claim& claim, Cycle ready, Cycle dispatch) {
    if (claim.free) return ready;
    if (claim.own.slots == 0 && ready + kQuickTries < end_) [[likely]] {
      for (Cycle cycle = ready; cycle < ready + kQuickTries; ++cycle) {
        int* used = row(cycle);
        const int issued = used[0] + 1;
        const int slots = used[claim.shared.pool] + claim.shared.slots;
        if (((issue_width_ - issued) | (claim.shared.capacity - slots)) >= 0) {  // This tests both in one branch.
          used[claim.shared.pool] = slots;
          used[0] = issued;
          booked_until_ = std::max(booked_until_, cycle + 1);
          return cycle;
        }
      }
    }
    return search(claim, ready, dispatch);
  }

  // Does the same for a claim that `is_on_port`.
  [[gnu::always_inline]] Cycle book_port(Claim& claim, Cycle ready, Cycle dispatch) {
    if (ready + kWordCycles >= end_) [[unlikely]]
      return search(claim, ready, dispatch);
    uint64_t free = busy_.free_from(claim.shared.pool, ready, claim.shared.slots == kQuickSlots);
    if (claim.own.slots != 0) [[unlikely]] {
      while (free != 0 && row(ready + std::countr_zero(free))[claim.own.pool] + claim.own.slots > claim.own.capacity) {
        free &= free - 1;
      }
      if (free != 0) row(ready + std::countr_zero(free))[claim.own.pool] += claim.own.slots;
    }
    if (free == 0) [[unlikely]]
      return search(claim, ready, dispatch);
    const Cycle cycle = ready + std::countr_zero(free);
    busy_.close(claim.shared.pool, cycle, true);
    int* const used = row(cycle);
    ++used[0];
    used[claim.shared.pool] += claim.shared.slots;
    booked_until_ = later(booked_until_, cycle + 1);
    return cycle;
  }

  // Books whichever of the choices has room first, and says which.
  std::pair<Cycle, Claim*> book_any(const Claim& claim, Cycle ready, Cycle dispatch);

  // Books what follows the issue of a claim that `has_sequel`.
  void book_sequel(const Claim& claim, Cycle issued, Cycle dispatch);
  [[nodiscard]] bool are_ports_closed(Cycle cycle) const { return cycle < closed_until_; }

  // Gives the cycles that a one-cycle operation loses in place of an older one; see `book_results`.
  [[gnu::always_inline]] int deferred_conflict(const Claim& port) {
    if (!port.waits_for_results || deferred_conflicts_[port.shared.pool] == 0) return 0;
    --deferred_conflicts_[port.shared.pool];
    return 1;
  }

  // Counts for each port the micro-ops that are bound to it and issue after `cycle`.
  [[gnu::always_inline]] const PortCounts& waiting_after(Cycle cycle) {
    if (cycle == begin_) {
      release_row(cycle);
      begin_ = cycle + 1;
      ++end_;
      if ((begin_ & (kWordCycles - 1)) == 0) [[unlikely]]
        busy_.clear_word(cycle);
    } else if (cycle > begin_) {
      release_through(cycle);
    }
    return waiting_by_port_;
  }
  // The counts are always written four at a time, since a host stalls if it reads more at once than it has just
  // written.
  [[gnu::always_inline]] void add_waiting(int port) {
    static constexpr std::array kOneAtThree{0, 0, 0, 1, 0, 0, 0};
    int* const counts = &waiting_by_port_[port & ~3];
    write_four(counts, read_four(counts) + read_four(&kOneAtThree[3 - (port & 3)]));
  }

  void transfer(Snapshot& snapshot, Cycle dispatch);

 private:
  static constexpr int kQuickTries = 8;
  static constexpr Cycle kWordCycles = BusyPorts::kWordCycles;

  using Four [[gnu::vector_size(4 * sizeof(int))]] = int;
  static Four read_four(const int* numbers) {
    Four four;
    std::memcpy(&four, numbers, sizeof four);
    return four;
  }
  static void write_four(int* numbers, Four four) { std::memcpy(numbers, &four, sizeof four); }

  // Empties a row, whose micro-ops then wait no longer.
  [[gnu::always_inline]] void release_row(Cycle cycle) {
    static_assert(kQuickSlots == 1 << 2 && std::tuple_size_v<PortCounts> % 4 == 0);
    int* const used = row(cycle);
    const Cycle stride = stride_, ports = ports_;
    if (scheduler_ != kUnlimited) waiting_ -= used[0];
    Cycle pool = 0;
    do {
      const Four issued = (read_four(used + pool) >> 2) & read_four(&is_port_[pool]);
      write_four(&waiting_by_port_[pool], read_four(&waiting_by_port_[pool]) - issued);
      write_four(used + pool, Four{});
    } while ((pool += 4) <= ports);
    if (pool < stride) std::fill(used + pool, used + stride, 0);
  }

  int* row(Cycle cycle) { return &rows_[(cycle & mask_) * stride_]; }
  // These bring `busy_` up to date with one row's count for a port, and with all the rows.
  void mark_busy(int port, Cycle cycle);
  void mark_all_busy();
  // Keeps one-cycle operations off the port while the results pass. An older one that is already booked there cannot
  // be moved any more, so the port's next one loses the cycle instead.
  void book_results(const Claim& port, Cycle issued, Cycle dispatch);
  Cycle search(Claim& claim, Cycle ready, Cycle dispatch);
  void take(const Claim& claim, Cycle cycle);
  Cycle first_room(Claim& claim, Cycle ready, Cycle dispatch);
  bool fits(const Claim& claim, Cycle cycle);
  void make_room(Cycle cycle, Cycle dispatch);
  void release_through(Cycle cycle);

  int issue_width_;
  int scheduler_;
  int ports_;
  PortCounts is_port_{};  // It has 1 for each pool that is a port.
  int64_t waiting_ = 0;
  PortCounts waiting_by_port_{};
  PortCounts deferred_conflicts_{};
  Cycle closed_until_ = 0;
  Cycle stride_;  // A row has this many numbers, which is a multiple of four.
  Cycle mask_ = 1023;
  Cycle begin_ = 0;  // The rows hold the cycles from begin_ up to end_.
  Cycle end_ = mask_ + 1;
  Cycle booked_until_ = 0;  // The rows from this one on are empty.
  std::vector<int> rows_;   // A cycle's row has the micro-ops issued, and then the slots used in each pool.
  BusyPorts busy_{ports_, mask_ + 1};
};

}  // namespace ciphersim::timing
