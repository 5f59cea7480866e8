#include "timing/core.h"

#include <algorithm>

#include "failure.h"
#include "timing/block.h"

namespace ciphersim::timing {

namespace {

int table_cache_count(const Machine& machine) { return std::min(machine.table_cache.count, reg::tables); }

// Only what is limited needs a pool.
int pool_count(const Machine& machine) {
  const auto limited = [](int count) { return count != kUnlimited; };
  auto pools = std::ranges::count_if(machine.units, limited, [](const auto& unit) { return unit.second; });
  pools += std::ranges::count_if(machine.operations, limited, [](const auto& op) { return op.second.own_units; });
  return static_cast<int>(pools) + (limited(machine.table_cache.ports) ? table_cache_count(machine) : 0);
}

// A scheduler as large as the window never fills first, unless fusion puts two micro-ops in a window entry.
int scheduler_size(const CoreShape& core) {
  return core.scheduler >= core.window && !core.micro_fusion ? kUnlimited : core.scheduler;
}

}  // namespace

Core::Core(Machine description)
    : machine(std::move(description)),
      issue(machine.core.issue_width, scheduler_size(machine.core), pool_count(machine)),
      memory(machine.memory, statistics),
      table_caches(table_cache_count(machine), TableCache(machine.table_cache.sector_bytes)) {}

const OperationTiming& Core::timing_of(const std::string& operation) const {
  const auto found = machine.operations.find(operation);
  if (found == machine.operations.end()) throw Failure(Blame::request, "the machine has no op." + operation);
  return found->second;
}

IssueTable::Claim& Core::claim_of(const std::string& operation, int table_cache) {
  const auto need = [this](const std::string& pool, int slots, int capacity) {
    return capacity == kUnlimited ? IssueTable::Need{} : IssueTable::Need{pool_named(pool), slots, capacity};
  };
  const OperationTiming& timing = timing_of(operation);
  IssueTable::Need shared;
  if (table_cache >= 0) {
    shared = need("table cache: " + std::to_string(table_cache), 1, machine.table_cache.ports);
  } else if (!timing.unit.empty()) {
    shared = need("unit: " + timing.unit, timing.unit_slots, machine.units.at(timing.unit));
  }
  const auto claim = issue.claim(shared, need("interval: " + operation, 1, timing.own_units), timing.busy_cycles);
  return claims_.try_emplace({operation, table_cache}, claim).first->second;
}

const std::string& Core::pool_name(int pool) const {
  return std::ranges::find(pools_, pool, [](const auto& named) { return named.second; })->first;
}

int Core::pool_named(const std::string& name) {
  return pools_.try_emplace(name, static_cast<int>(pools_.size()) + 1).first->second;
}

}  // namespace ciphersim::timing
