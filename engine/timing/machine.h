// A machine as the timing model needs it.
// Its keys are declared in ciphersim/machine/schema.py, from which the build generates timing/machine_keys.h. So the
// key `core.window` of a machine file is `machine.core.window` here. An optional number that is left out is 0.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "timing/machine_keys.h"

namespace ciphersim::timing {

using Cycle = int64_t;

// The compiler turns this into a conditional move, where std::max's references often become a branch.
inline Cycle later(Cycle a, Cycle b) { return a > b ? a : b; }

constexpr int kMostPorts = 23;
constexpr int kYmmBytes = 32, kZmmBytes = 64;

// Where an operation issues and how often. ciphersim/machine/ports.py works this out from several keys.
struct Route {
  // Each micro-op that executes has a string, with a character for each port that it may take.
  std::vector<std::string> ports;
  // The operation takes this many places in the pipeline.
  int micro_ops = 1;
  // The issue interval is modelled as units of the operation's own, each of which stays busy for some cycles.
  int own_units = kUnlimited;
  int busy_cycles = 1;
  // Those units are this operation's, and each part of a wide vector takes one. If it is empty, they are the route's
  // own, and a whole vector takes one.
  std::string interval_of;
};

// `op` also has an entry such as "aesenc/zmm" for each vector width that has keys of its own.
struct Machine : MachineKeys {
  std::map<std::string, Route> routes;  // Every entry of `op` has one.
  bool has_ports = false;

  // Even an unlimited window ends somewhere, which keeps the model's memory flat.
  [[nodiscard]] int window_entries() const { return core.window == kUnlimited ? core.horizon : core.window; }
};

}  // namespace ciphersim::timing
