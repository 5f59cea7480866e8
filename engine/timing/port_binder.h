// Gives each micro-op one of its ports while it is renamed, as real cores do, long before its operands are ready.
// The choice goes by how many micro-ops waited for each port when the cycle began. The rules for Intel's cores are
// those that Abel and Reineke measured (ICS 2022).
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <vector>

#include "timing/issue_table.h"
#include "timing/machine.h"

namespace ciphersim::timing {

// Such a scheduler serves only some ports, which are given as pools.
struct PortScheduler {
  std::array<uint8_t, kMostPorts + 1> pools{};  // The rest are 0, which is no port.
  int pool_count = 0;
  int entries = 0;
  int full_cycles = 0;
  PortBinding rule = PortBinding::issue;
  Cycle full_in = -1;  // This is the last cycle in which a micro-op entered after waiting for room.
};

class PortBinder {
 public:
  using PortSet = std::bitset<kMostPorts + 1>;

  // Every claim has one of `port_sets`. The number of ports of each that takes them in turn divides `turns`.
  PortBinder(PortBinding rule, std::vector<PortScheduler> schedulers, const std::vector<PortSet>& port_sets,
             unsigned turns, IssueTable& issue);

  // Fills in the `binding` and the `scheduler` of a claim that has its choices, and of those.
  void adopt(IssueTable::Claim& claim) const;

  // Counts a micro-op that is renamed in `cycle` and takes a place of its own.
  [[gnu::always_inline]] void count(Cycle cycle) {
    if (cycle != cycle_) begin_cycle(cycle);
    ++slot_;
  }

  // Gives the claim on one port, or on all that are open where issue chooses. `dispatch` moves on while that port's
  // scheduler is full. It is defined in port_choice.h.
  [[gnu::always_inline]] inline IssueTable::Claim& bind(IssueTable::Claim& wanted, Cycle& dispatch);

  // Gives the cycles that a one-cycle operation loses if it entered this port's scheduler in `dispatch`.
  [[nodiscard]] static int full_scheduler_cycles(const IssueTable::Claim& port, Cycle dispatch) {
    return port.scheduler != nullptr && port.scheduler->full_in == dispatch ? port.scheduler->full_cycles : 0;
  }

  [[nodiscard]] bool slows_when_full() const { return std::ranges::any_of(schedulers_, &PortScheduler::full_cycles); }

  void transfer(Snapshot& snapshot, Cycle dispatch);

 private:
  [[gnu::always_inline]] void begin_cycle(Cycle cycle) {
    cycle_ = cycle;
    slot_ = -1;
    waited_ = issue_.waiting_after(cycle - 1);
    if (spreads_) bound_ = {};
  }
  [[gnu::always_inline]] Cycle first_room(PortScheduler& scheduler, Cycle dispatch) {
    for (;; ++dispatch) {
      const IssueTable::PortCounts& waiting = issue_.waiting_after(dispatch);
      int entries = 0, at = 0;
      do {
        entries += waiting[scheduler.pools[at]] + waiting[scheduler.pools[at + 1]] + waiting[scheduler.pools[at + 2]];
      } while ((at += 3) < scheduler.pool_count);
      if (entries < scheduler.entries) return dispatch;
      scheduler.full_in = dispatch + 1;
    }
  }

  // These give a place among the claim's choices. kCount is the number of choices, which lets the compiler unroll the
  // loops, or 0 for any number.
  [[gnu::always_inline]] inline unsigned choose(const IssueTable::Claim& claim);
  template <unsigned kCount>
  [[gnu::always_inline]] inline unsigned choose_among(const IssueTable::Claim& claim);
  template <unsigned kCount>
  [[gnu::always_inline]] inline unsigned least_busy(const IssueTable::Claim& claim);
  template <unsigned kCount>
  [[nodiscard, gnu::always_inline]] inline unsigned by_slot(const IssueTable::Claim& claim) const;
  template <unsigned kCount>
  [[gnu::always_inline]] inline unsigned least_assigned(const IssueTable::Claim& claim);
  unsigned choose_rarely(const IssueTable::Claim& claim);
  [[nodiscard]] PortBinding rule_of(int port) const;
  void reduce_counts();

  const PortBinding rule_;
  std::vector<PortScheduler> schedulers_;
  std::array<PortScheduler*, kMostPorts + 1> scheduler_of_{};
  IssueTable& issue_;
  // These are the sets of ports that the rule `counted` chooses from, and the unions of those that overlap.
  std::vector<std::vector<int>> counted_sets_, counted_groups_;
  const unsigned turns_;
  bool spreads_ = false;  // Some ports have the rule `spread`.
  Cycle cycle_ = -1;
  int slot_ = -1;  // This is the position of the current micro-op in its cycle.
  IssueTable::PortCounts waited_{};
  IssueTable::PortCounts bound_{};  // These count the micro-ops that were bound in this cycle.
  // The rule `counted` keeps how many micro-ops each port was assigned, and the number of its last assignment.
  std::array<int64_t, kMostPorts + 1> assigned_{}, last_assignment_{};
  int64_t assignments_ = 0;
  unsigned turn_ = 0;
  int last_in_parts_ = 0;  // The last micro-op that runs in parts went to this port, if it takes one cycle.
};

}  // namespace ciphersim::timing
