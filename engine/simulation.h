// Feeds one trace to the table checker and to any number of machines, and keeps the measured calls' results.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "decode/image.h"
#include "timing/core.h"
#include "timing/thread.h"
#include "trace/executor.h"
#include "trace/table_checker.h"

namespace ciphersim {

struct MachineResult {
  timing::Cycle cycles = 0;
  timing::Statistics statistics;
};

struct CallResult {
  uint64_t instructions = 0;
  std::map<std::string, uint64_t> mix, mnemonics;
  std::vector<MachineResult> machines;
};

class Simulation : public trace::Observer {
 public:
  Simulation(const decode::Image& image, const std::vector<timing::Machine>& machines, uint64_t instruction_limit);

  void begin_call(uint64_t mode) override;
  void end_call() override;
  void consume(std::span<const trace::TracedBlock> blocks, std::span<const uint32_t> trace, uint32_t next) override;

  std::vector<CallResult> measured;
  uint64_t timed_instructions = 0;  // warm-ups included

 private:
  [[nodiscard]] timing::Block crack(const trace::TracedBlock& block) const;

  const decode::Image& image_;
  uint64_t instruction_limit_;
  trace::TableChecker checker_;
  std::deque<timing::Core> cores_;
  std::deque<timing::Thread> threads_;
  std::span<const trace::TracedBlock> blocks_;
  std::vector<timing::Block> cracked_;  // by id; empty until first timed
  uint64_t mode_;
  // Since the last call began or ended:
  uint64_t instructions_ = 0;
  std::vector<uint64_t> executions_;
};

}  // namespace ciphersim
