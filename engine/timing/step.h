// One execution of a block, as the trace has it.
#pragma once

#include <cstdint>

#include "timing/block.h"

namespace ciphersim::timing {

struct Step {
  const Block* block;
  uint32_t word;  // Its record starts at this word of the trace.
  uint32_t next;  // This address followed it.
};

}  // namespace ciphersim::timing
