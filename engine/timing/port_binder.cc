#include "timing/port_binder.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "timing/port_choice.h"

namespace ciphersim::timing {

namespace {
std::vector<int> pools_of(const PortBinder::PortSet& set) {
  std::vector<int> pools;
  for (int pool = 0; pool <= kMostPorts; ++pool) {
    if (set[pool]) pools.push_back(pool);
  }
  return pools;
}
}  // namespace

PortBinder::PortBinder(PortBinding rule, std::vector<PortScheduler> schedulers, const std::vector<PortSet>& port_sets,
                       unsigned turns, IssueTable& issue)
    : rule_(rule), schedulers_(std::move(schedulers)), issue_(issue), turns_(turns) {
  for (PortScheduler& scheduler : schedulers_) {
    for (int at = 0; at < scheduler.pool_count; ++at) scheduler_of_[scheduler.pools[at]] = &scheduler;
  }
  const auto is_counted = [this](int pool) { return rule_of(pool) == PortBinding::counted; };
  for (int pool = 1; pool <= kMostPorts; ++pool)
    spreads_ |= rule_of(pool) == PortBinding::spread || rule_of(pool) == PortBinding::none;
  std::vector<PortSet> groups;
  for (PortSet set : port_sets) {
    const std::vector<int> pools = pools_of(set);
    if (std::ranges::none_of(pools, is_counted) || std::ranges::count(counted_sets_, pools) != 0) continue;
    counted_sets_.push_back(pools);
    for (const PortSet& group : groups) {
      if ((group & set).any()) set |= group;
    }
    std::erase_if(groups, [&set](const PortSet& group) { return (group & set).any(); });
    groups.push_back(set);
  }
  for (const PortSet& group : groups) counted_groups_.push_back(pools_of(group));
}

PortBinding PortBinder::rule_of(int port) const {
  return scheduler_of_[port] == nullptr ? rule_ : scheduler_of_[port]->rule;
}

void PortBinder::adopt(IssueTable::Claim& claim) const {
  claim.binding = rule_of(claim.ports[0]);
  claim.scheduler = scheduler_of_[claim.ports[0]];
  for (IssueTable::Claim* choice : claim.choices) choice->scheduler = scheduler_of_[choice->shared.pool];
}

unsigned PortBinder::choose_rarely(const IssueTable::Claim& claim) { return choose_among<0>(claim); }

// Replaces the counts of the rule `counted`, which only grow, by small ones that lead to the same choices.
void PortBinder::reduce_counts() {
  using namespace port_choice;
  // A port that has fallen behind is brought up at least this far before it is next compared.
  std::array<int64_t, kMostPorts + 1> least{};
  least.fill(INT64_MAX);
  for (const std::vector<int>& set : counted_sets_) {
    int64_t most = 0;
    for (const int port : set) most = higher(most, assigned_[port]);
    for (const int port : set) least[port] = lower(least[port], most - kCountedLead);
  }
  // Ports are compared only within a group, by the differences of their counts and the order of their assignments.
  const std::array<int64_t, kMostPorts + 1> last = last_assignment_;
  for (const std::vector<int>& group : counted_groups_) {
    int64_t fewest = INT64_MAX;
    for (const int port : group) {
      assigned_[port] = higher(assigned_[port], least[port]);
      fewest = lower(fewest, assigned_[port]);
    }
    for (const int port : group) {
      assigned_[port] -= fewest;
      last_assignment_[port] = std::ranges::count_if(group, [&](int other) { return last[other] < last[port]; });
    }
  }
  assignments_ = kMostPorts;
}

}  // namespace ciphersim::timing
