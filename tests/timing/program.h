// A program for the timing tests: blocks in the order in which they execute.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "timing/block.h"
#include "timing/machine.h"
#include "timing/thread.h"

namespace ciphersim::timing {

struct Execution {
  const Block* block;
  std::vector<uint32_t> record;
  uint32_t next;
};

struct Program {
  std::deque<Block> blocks;
  std::vector<Execution> executions;
};

inline void run(const Program& program, Thread& thread, bool record) {
  thread.begin_call(0, record);
  for (const Execution& execution : program.executions) {
    thread.step(*execution.block, execution.record.data(), execution.next);
  }
}

inline Cycle one_pass_cycles(const Machine& machine, const Program& program) {
  Core core(machine);
  Thread thread(core);
  run(program, thread, false);
  return thread.cycles();
}

}  // namespace ciphersim::timing
