// A cycle-by-cycle pipeline, written to be obviously right and not to be fast. Every access hits, and nothing is fused.
// In each cycle it retires, issues oldest first, dispatches and fetches, in that order.
#pragma once

#include "program.h"

namespace ciphersim::timing {

Cycle oracle_cycles(const Machine& machine, const Program& program);

}  // namespace ciphersim::timing
