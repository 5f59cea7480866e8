// The rules by which PortBinder chooses a micro-op's port.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "timing/port_binder.h"

namespace ciphersim::timing {

namespace port_choice {
// These say how much longer a port's queue may be than the shortest, and still be chosen. Abel and Reineke measured the
// first on Intel's cores (ICS 2022), and Zen 3's vector ports are assumed to share it. The second is assumed, for Ice
// Lake as for Zen 5's vector ports.
constexpr int kPairedLead = 3;
constexpr int kSpreadLead = 5;
// This is how far a port can fall behind in its count of assignments. It is assumed: AMD does not publish how Zen
// chooses its integer ports.
constexpr int kCountedLead = 4;
// This many more waiting micro-ops make a port the last choice.
constexpr int kAvoided = 1 << 24;

// A value and, below it, a place among the choices. The least is found without branches, which would be mispredicted.
using Rank = int64_t;
constexpr Rank kWorst = INT64_MAX;
constexpr unsigned kLastPlace = 31;
inline Rank rank_of(int64_t value, unsigned place) { return (value * (kLastPlace + 1)) + place; }
inline int64_t value_of(Rank rank) { return rank >> 5; }
inline unsigned place_of(Rank rank) { return rank & kLastPlace; }
inline int64_t lower(int64_t a, int64_t b) { return a < b ? a : b; }
inline int64_t higher(int64_t a, int64_t b) { return a > b ? a : b; }

template <unsigned kCount>
unsigned count_of(const IssueTable::Claim& claim) {
  return kCount != 0 ? kCount : static_cast<unsigned>(claim.choices.size());
}
}  // namespace port_choice

IssueTable::Claim& PortBinder::bind(IssueTable::Claim& wanted, Cycle& dispatch) {
  const bool is_narrowed = issue_.are_ports_closed(dispatch) && wanted.while_closed != nullptr;
  IssueTable::Claim& claim = is_narrowed ? *wanted.while_closed : wanted;
  if (claim.binding == PortBinding::issue) [[unlikely]] {
    if (claim.scheduler != nullptr) dispatch = first_room(*claim.scheduler, dispatch);
    return claim;
  }
  if (dispatch != cycle_) {
    begin_cycle(dispatch);
    slot_ = 0;
  }
  const unsigned place = choose(claim);
  IssueTable::Claim& chosen = *claim.choices[place];
  if (chosen.scheduler != nullptr) dispatch = first_room(*chosen.scheduler, dispatch);
  issue_.add_waiting(claim.ports[place]);
  return chosen;
}

unsigned PortBinder::choose(const IssueTable::Claim& claim) {
  if (claim.alternates) [[unlikely]]
    return choose_rarely(claim);
  switch (claim.choices.size()) {
    case 1:
      return choose_among<1>(claim);
    case 2:
      return choose_among<2>(claim);
    case 3:
      return choose_among<3>(claim);
    case 4:
      return choose_among<4>(claim);
    default:
      return choose_rarely(claim);
  }
}

template <unsigned kCount>
unsigned PortBinder::choose_among(const IssueTable::Claim& claim) {
  if (claim.binding == PortBinding::counted) return least_assigned<kCount>(claim);
  const unsigned count = port_choice::count_of<kCount>(claim);
  if (count == 1) return 0;
  if (claim.round_robin) return std::exchange(turn_, turn_ + 1 == turns_ ? 0 : turn_ + 1) % count;
  if (kCount != 0 || !claim.alternates) return least_busy<kCount>(claim);
  // Chains of 512-bit micro-ops lose no cycle on Zen 4. So one does not follow a one-cycle operation into its port,
  // which that still holds when its result is ready.
  waited_[last_in_parts_] += port_choice::kAvoided;
  const unsigned place = least_busy<kCount>(claim);
  waited_[last_in_parts_] -= port_choice::kAvoided;
  last_in_parts_ = claim.choices[place]->shared.slots == IssueTable::kQuickSlots ? claim.ports[place] : 0;
  return place;
}

template <unsigned kCount>
unsigned PortBinder::least_busy(const IssueTable::Claim& claim) {
  using namespace port_choice;
  if (claim.binding == PortBinding::rotated) return by_slot<kCount>(claim);
  const unsigned count = count_of<kCount>(claim);
  Rank least = kWorst;
  Rank second = kWorst;
  for (unsigned at = 0; at < count; ++at) {
    const Rank rank = rank_of(waited_[claim.ports[at]], kLastPlace - at);  // Of equals, the last wins.
    second = lower(second, higher(least, rank));
    least = lower(least, rank);
  }
  if (claim.binding == PortBinding::paired) {
    const bool takes_second = value_of(second) < value_of(least) + ((slot_ & 1) * kPairedLead);
    return kLastPlace - place_of(least + ((second - least) & -Rank{takes_second}));
  }
  Rank chosen = kWorst;
  for (unsigned at = 0; at < count; ++at) {
    const int port = claim.ports[at];
    const int64_t far = waited_[port] >= value_of(least) + kSpreadLead ? 1 : 0;
    chosen = lower(chosen, rank_of((far << 56) + (int64_t{bound_[port]} << 28) + waited_[port], kLastPlace - at));
  }
  ++bound_[claim.ports[kLastPlace - place_of(chosen)]];
  return kLastPlace - place_of(chosen);
}

// The cycle's first micro-op takes the least busy port, and the next ones the others from the highest down.
template <unsigned kCount>
unsigned PortBinder::by_slot(const IssueTable::Claim& claim) const {
  using namespace port_choice;
  const unsigned count = count_of<kCount>(claim);
  Rank least = kWorst;
  int64_t most = 0;
  for (unsigned at = 0; at < count; ++at) {
    least = lower(least, rank_of(waited_[claim.ports[at]], at));
    most = higher(most, waited_[claim.ports[at]]);
  }
  const unsigned turn = std::max(slot_, 0) % count;
  const unsigned other = count - turn - (count - turn > place_of(least) ? 0 : 1);
  const bool rotates = most < value_of(least) + (turn != 0 ? kPairedLead : 0);
  return rotates ? other : place_of(least);
}

template <unsigned kCount>
unsigned PortBinder::least_assigned(const IssueTable::Claim& claim) {
  using namespace port_choice;
  if (claim.uncounted) return 0;
  const unsigned count = count_of<kCount>(claim);
  int64_t fewest = -kCountedLead;
  for (unsigned at = 0; at < count; ++at) fewest = higher(fewest, assigned_[claim.ports[at]] - kCountedLead);
  Rank chosen = kWorst;
  for (unsigned at = 0; at < count; ++at) {
    const int port = claim.ports[at];
    assigned_[port] = higher(assigned_[port], fewest);
    chosen = lower(chosen, rank_of(((assigned_[port] - fewest) << 54) + last_assignment_[port], at));
  }
  const int port = claim.ports[place_of(chosen)];
  ++assigned_[port];
  last_assignment_[port] = ++assignments_;
  return place_of(chosen);
}

}  // namespace ciphersim::timing
