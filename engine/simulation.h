// Feeds one trace to the table checker and to any number of machines, and keeps the measured calls' results.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "analysis/profile.h"
#include "analysis/value_predictor.h"
#include "dataflow/survey.h"
#include "decode/image.h"
#include "rewriting/application.h"
#include "timing/backlog.h"
#include "timing/core.h"
#include "timing/smt_core.h"
#include "timing/thread.h"
#include "trace/access_log.h"
#include "trace/executor.h"
#include "trace/table_checker.h"

namespace ciphersim {

class Simulation : public trace::Observer {
 public:
  // With `profiled`, a measured call's result also lists its instructions and has each machine's profile.
  // `memoised` changes only how long the simulation takes.
  Simulation(const decode::Image& image, const std::vector<timing::Machine>& machines, uint64_t instruction_limit,
             bool profiled, bool memoised = true);

  void begin_call(uint64_t mode) override;
  void end_call() override;
  void pause_call() override;
  void resume_call(uint32_t return_address) override;
  void intercept() override;
  void system_call(uint64_t number) override;
  void handle_fault(int signal, uint32_t address) override;
  void consume(std::span<const trace::TracedBlock> blocks, std::span<const uint32_t> trace, uint32_t next) override;

  [[nodiscard]] timing::Cycle cycles_so_far(size_t machine);

  [[nodiscard]] std::span<const trace::TracedBlock> blocks() const { return blocks_; }

  std::optional<dataflow::Surveyor> surveyor;         // It sees the measured call, whose operands must be logged.
  std::optional<rewriting::Application> application;  // It needs the operands too.
  std::optional<trace::AccessLog> access_log;         // It logs the measured calls.
  std::optional<timing::SmtCore> smt;                 // This is one more machine, on which a companion runs too.
  nlohmann::json measured = nlohmann::json::array();

 private:
  // This is what each execution of a block adds, in the present mode. It is worked out at the first.
  struct Tally {
    uint64_t instructions = 0;
    const timing::Block* cracked = nullptr;  // It is null unless the block is timed.
  };

  void watch(const trace::TracedBlock& block, const uint32_t* record, uint32_t next);
  void begin_tally(const trace::TracedBlock& block, bool timed, Tally& tally);
  void pass_over(std::span<const uint32_t> trace, uint32_t next);
  void install_stores(const trace::TracedBlock& block, const uint32_t* record);
  uint64_t count_new_instructions();
  [[nodiscard]] nlohmann::json call_result();
  const std::vector<decode::Instruction>& timed_instructions(const trace::TracedBlock& block);

  const decode::Image& image_;
  uint64_t instruction_limit_;
  bool profiled_;
  trace::TableChecker checker_;
  std::deque<timing::Core> cores_;
  std::deque<timing::Thread> threads_;
  std::deque<analysis::Profiler> profilers_;  // Each core has one while a measured call is profiled.
  std::span<const trace::TracedBlock> blocks_;
  std::deque<timing::Block> cracked_;  // It is indexed by id, and a block is empty until it is first timed.
  uint64_t mode_;
  bool paused_ = false;
  uint64_t paused_steps_ = 0;
  std::vector<uint32_t> last_code_;  // These are the sorted addresses of the instructions of the last timed call.
  // The rest count from when the last call began or ended.
  uint64_t instructions_ = 0;
  uint64_t slow_steps_ = 0;  // These have the same limit, so that every endless loop meets it about as soon.
  std::vector<uint64_t> executions_;
  std::vector<Tally> tallies_;
  std::map<std::string, uint64_t> system_calls_;
  analysis::ValuePredictor predictor_;
  // It comes last, since it uses the threads and the blocks until it is destroyed.
  timing::Backlog backlog_{threads_};
};

}  // namespace ciphersim
