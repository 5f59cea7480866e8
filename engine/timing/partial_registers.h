// Follows the parts of registers and the groups of flags that a core renames apart, and says where it must merge them.
// The rules are those of Intel's optimisation manual (3.5.2.4) and of Agner Fog's for Nehalem.
//
// A whole register's name always stands for its latest part as well, so no dependence is lost where a block ends.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "timing/block.h"
#include "timing/machine.h"

namespace ciphersim::timing {

// No micro-op is dispatched later than this after the one before it, for a merge or to start a cycle.
inline int longest_merge_cycles(const CoreKeys& keys) {
  return std::max({1, keys.partial_registers == PartialRegisters::all ? keys.partial_register_latency : 0,
                   keys.partial_flags == PartialFlags::stall ? keys.partial_flags_latency : 0});
}

class PartTracker {
 public:
  // This says what becomes of one general register in an instruction's micro-ops.
  struct Names {
    uint8_t whole;
    uint8_t source;  // These two replace `whole` among the sources and the results.
    uint8_t result;
    bool extracts_high = false;  // The high byte is first shifted out of the whole register, which takes a cycle.
    bool merges = false;         // A micro-op first merges the register's parts.
    int merge_cycles = 0;        // Unless this is 0, dispatch spends these cycles on that micro-op alone.
  };
  struct Plan {
    std::vector<Names> registers;
    bool merges_flags = false;
    int flags_stall_cycles = 0;
  };

  explicit PartTracker(const CoreKeys& keys) : keys_(keys) {}

  // Takes each instruction's first micro-op in turn.
  Plan next(const MicroOp& op);

 private:
  struct State {
    uint8_t low_bytes = 0;  // This many low bytes are renamed apart.
    bool high_apart = false;
    // The block has given the upper bits a value. Otherwise they may be zeros, with which no merge is needed.
    bool has_upper_bits = false;
  };

  Names follow(const RegisterUse& use);
  void follow_write(const RegisterUse& use, State& state, Names& names) const;

  const CoreKeys& keys_;
  std::array<State, reg::generals> states_{};
  uint8_t last_flags_ = 0;  // The last instruction that wrote any flags wrote these groups.
};

}  // namespace ciphersim::timing
