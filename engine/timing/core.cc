#include "timing/core.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "failure.h"
#include "timing/block.h"

namespace ciphersim::timing {

namespace {

int table_cache_count(const Machine& machine) { return std::min(machine.sbox_cache.count, reg::tables); }

bool is_among(char port, const std::string& ports) { return ports.find(port) != std::string::npos; }

// A scheduler as large as the window never fills first, unless fusion puts two micro-ops in a window entry.
int scheduler_size(const CoreKeys& core) {
  return core.scheduler >= core.window && !core.micro_fusion ? kUnlimited : core.scheduler;
}

std::string ports_of(const Machine& machine) {
  std::set<char> ports;
  for (const auto& [name, route] : machine.routes) {
    for (const std::string& choices : route.ports) ports.insert(choices.begin(), choices.end());
  }
  if (ports.size() > kMostPorts) {
    throw Failure(Blame::request, "the machine has more ports than the limit of " + std::to_string(kMostPorts));
  }
  return {ports.begin(), ports.end()};
}

std::vector<PortScheduler> schedulers_of(const Machine& machine, const std::string& ports) {
  std::vector<PortScheduler> schedulers;
  for (const auto& [name, shape] : machine.scheduler) {
    PortScheduler& added = schedulers.emplace_back(
        PortScheduler{.entries = shape.entries, .full_cycles = shape.full_latency, .rule = shape.port_binding});
    for (int at = 0; at < std::ssize(ports); ++at) {
      if (is_among(ports[at], shape.ports)) added.pools[added.pool_count++] = static_cast<uint8_t>(at + 1);
    }
  }
  return schedulers;
}

// Lists each set of ports from which a micro-op may have to choose.
std::vector<PortBinder::PortSet> port_sets_of(const Machine& machine, const std::string& ports) {
  std::vector<PortBinder::PortSet> sets;
  for (const auto& [name, route] : machine.routes) {
    for (const std::string& choices : route.ports) {
      PortBinder::PortSet all, open;
      for (const char port : choices) {
        all.set(ports.find(port) + 1);
        open.set(ports.find(port) + 1, !is_among(port, machine.core.closed_by_zmm));
      }
      sets.insert(sets.end(), {all, open});
    }
  }
  return sets;
}

// Loads take their ports in turn, and the order repeats after this many.
unsigned load_turns_of(const Machine& machine) {
  size_t turns = 1;
  if (const auto load = machine.routes.find("load"); load != machine.routes.end()) {
    for (const std::string& choices : load->second.ports) turns = std::lcm(turns, choices.size());
  }
  return static_cast<unsigned>(turns);
}

}  // namespace

Core::Core(Machine description)
    : machine(std::move(description)),
      ports(ports_of(machine)),
      issue(machine.core.issue_width, scheduler_size(machine.core), static_cast<int>(ports.size())),
      binder(machine.core.port_binding, schedulers_of(machine, ports), port_sets_of(machine, ports),
             load_turns_of(machine), issue),
      memory(machine, statistics),
      table_caches(table_cache_count(machine), TableCache(machine.sbox_cache.sector_bytes)) {
  for (const char port : ports) pool_named(std::string("port: ") + port);
}

const OperationKeys& Core::timing_of(const std::string& operation) const {
  const auto found = machine.op.find(operation);
  if (found == machine.op.end()) throw Failure(Blame::request, "the machine has no op." + operation);
  return found->second;
}

const Route& Core::route_of(const std::string& operation) const {
  const auto found = machine.routes.find(operation);
  if (found == machine.routes.end()) throw Failure(Blame::request, "the machine has no op." + operation);
  return found->second;
}

IssueTable::Claim& Core::claim_of(const std::string& operation, int table_cache, size_t step, int vector_bytes) {
  const auto [known, is_new] = claims_.try_emplace({operation, table_cache, step, vector_bytes});
  IssueTable::Claim& claim = known->second;
  if (!is_new) return claim;
  const auto need = [this](const std::string& pool, int slots, int capacity) {
    return capacity == kUnlimited ? IssueTable::Need{} : IssueTable::Need{pool_named(pool), slots, capacity};
  };
  const OperationKeys& timing = timing_of(operation);
  const Route& route = route_of(operation);
  IssueTable::Need shared;
  if (table_cache >= 0) {
    shared = need("table cache: " + std::to_string(table_cache), 1, machine.sbox_cache.ports);
  } else if (const auto unit = machine.unit.find(timing.unit); unit != machine.unit.end() && unit->second.count != 0) {
    shared = need("unit: " + timing.unit, std::min(timing.slots, unit->second.count), unit->second.count);
  }
  const std::string& owner = route.interval_of.empty() ? operation : route.interval_of;
  claim =
      issue.claim(shared, need("interval: " + owner, 1, step == 0 ? route.own_units : kUnlimited), route.busy_cycles);
  if (table_cache >= 0 || route.ports.empty()) {
    add_later_parts(claim, route, vector_bytes);
    return claim;
  }

  const std::string& all = route.ports[step];
  std::string open = all;
  if (vector_bytes != 0) std::erase_if(open, [this](char port) { return is_among(port, machine.core.closed_by_zmm); });
  if (open.empty()) open = all;
  const bool closes = vector_bytes == kZmmBytes && machine.core.closed_by_zmm != "none";
  const auto choose_among = [&](IssueTable::Claim& whole, const std::string& choices) {
    for (const char port : choices) {
      IssueTable::Claim& choice = other_claims_.emplace_back(port_claim(whole, port, operation, step));
      choice.closes_for = closes ? timing.latency : 0;
      choice.has_sequel = closes || choice.result_cycles != 0;
      add_later_parts(choice, route, vector_bytes);
      whole.ports.at(whole.choices.size()) = static_cast<uint8_t>(choice.shared.pool);
      whole.choices.push_back(&choice);
    }
    whole.alternates = whole.choices.front()->later_parts != 0;
    whole.uncounted = step != 0 && timing.late_result_latency != 0 && choices.size() == 1;
    whole.round_robin = std::ranges::count(route_of("load").ports, choices) != 0;
    binder.adopt(whole);
  };
  if (!closes && open != all) {
    claim.while_closed = &other_claims_.emplace_back(claim);
    choose_among(*claim.while_closed, open);
  }
  choose_among(claim, closes ? open : all);
  return claim;
}

IssueTable::Claim Core::port_claim(const IssueTable::Claim& whole, char port, const std::string& operation,
                                   size_t step) {
  const OperationKeys& timing = timing_of(operation);
  const bool is_long = timing.latency > 1 && step == 0;
  const int slots = is_long ? IssueTable::kLongSlots : IssueTable::kQuickSlots;
  const int capacity = slots + (is_long ? IssueTable::kResultSlots : 0);
  IssueTable::Claim claim =
      issue.claim({pool_named(std::string("port: ") + port), slots, capacity}, whole.own, whole.busy_cycles);
  const bool conflicts = is_among(port, machine.core.result_conflicts);
  claim.waits_for_results = conflicts && !is_long;
  if (conflicts && is_long) {
    claim.result_after = timing.latency - 1;
    claim.result_cycles = timing.late_result_latency != 0 && route_of(operation).ports.size() == 1 ? 2 : 1;
  }
  return claim;
}

void Core::add_later_parts(IssueTable::Claim& claim, const Route& route, int vector_bytes) {
  if (vector_bytes <= machine.core.vector_bytes || claim.free) return;
  IssueTable::Need shared = claim.shared;
  if (!route.ports.empty()) {
    shared = {shared.pool, IssueTable::kPartSlots, IssueTable::kPartSlots + IssueTable::kResultSlots};
  }
  const IssueTable::Need own = route.interval_of.empty() ? IssueTable::Need{} : claim.own;
  claim.later_part = &other_claims_.emplace_back(issue.claim(shared, own, claim.busy_cycles));
  claim.later_part->is_later_part = true;
  claim.later_parts = (vector_bytes / machine.core.vector_bytes) - 1;
  claim.has_sequel = true;
}

const std::string& Core::pool_name(int pool) const {
  return std::ranges::find(pools_, pool, [](const auto& named) { return named.second; })->first;
}

int Core::pool_named(const std::string& name) {
  const int pool = pools_.try_emplace(name, static_cast<int>(pools_.size()) + 1).first->second;
  issue.add_pool(pool);
  return pool;
}

}  // namespace ciphersim::timing
