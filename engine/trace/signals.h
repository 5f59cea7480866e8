// Catches the faults of guest code.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ciphersim::trace {

struct Fault {
  int signal = 0;
  uint64_t host_address = 0;
};

std::string signal_name(int signal);

// Calls the code at `entry`, and returns the fault if one ends it.
std::optional<Fault> run_catching_faults(uint64_t entry);

}  // namespace ciphersim::trace
