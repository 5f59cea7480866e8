#include "simulation.h"

#include <algorithm>

#include "cracking.h"
#include "failure.h"
#include "guest/protocol.h"
#include "listing.h"
#include "trace/system_call_names.h"

namespace ciphersim {

namespace timing {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Statistics, micro_ops, branch_mispredictions, l1i_misses, l1d_misses, l2_misses,
                                   tlb_misses, table_cache_misses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SmtCore::Result, cycles, statistics, companion_instructions, companion_cycles,
                                   companion_cycles_alone)
}  // namespace timing

using nlohmann::json;

namespace {

// The harness needs a few instructions for each 16 bytes that it clears, whatever the limit on the kernel.
constexpr uint64_t kLeastLimitOutsideCalls = 1'000'000'000;
constexpr uint64_t kOutsideCalls = UINT64_MAX;
constexpr uint64_t kStepsOfInterception = 50;

// These are the instructions of a listing and their executions, by address.
using Lines = std::map<uint32_t, std::pair<decode::Instruction, uint64_t>>;

// Instructions that a rewrite has put at one address share a line.
void count_lines(const std::vector<decode::Instruction>& instructions, uint64_t executions, Lines& lines) {
  for (auto next = instructions.begin(); next != instructions.end();) {
    decode::Instruction line = *next;
    for (++next; next != instructions.end() && next->address == line.address; ++next) line.text += "; " + next->text;
    lines.try_emplace(line.address, line, 0).first->second.second += executions;
  }
}

}  // namespace

Simulation::Simulation(const decode::Image& image, const std::vector<timing::Machine>& machines,
                       uint64_t instruction_limit, bool profiled, bool memoised)
    : image_(image), instruction_limit_(instruction_limit), profiled_(profiled), checker_(image), mode_(kOutsideCalls) {
  timing::MemoLimits limits;
  limits.table_bytes /= std::max<size_t>(machines.size(), 1);
  for (const timing::Machine& machine : machines) {
    timing::Core& core = cores_.emplace_back(machine);
    if (memoised) {
      threads_.emplace_back(core, limits);
    } else {
      threads_.emplace_back(core);
    }
  }
}

timing::Cycle Simulation::cycles_so_far(size_t machine) {
  backlog_.finish();
  return threads_[machine].cycles();
}

void Simulation::begin_call(uint64_t mode) {
  backlog_.finish();
  mode_ = mode;
  instructions_ = slow_steps_ = 0;
  std::ranges::fill(executions_, 0);
  system_calls_.clear();
  predictor_ = {};
  if (mode == CS_UNTIMED) return;
  profilers_.clear();
  for (size_t at = 0; at < threads_.size(); ++at) {
    const bool records = profiled_ && mode == CS_MEASURED;
    threads_[at].begin_call(trace::layout::call_return,
                            records ? &profilers_.emplace_back(cores_[at]).timeline() : nullptr);
  }
  if (smt) smt->begin_call();
}

void Simulation::end_call() {
  backlog_.finish();
  if (mode_ == CS_MEASURED) measured.push_back(call_result());
  if (mode_ != CS_UNTIMED) {
    const uint64_t count = count_new_instructions();
    if (mode_ == CS_MEASURED) measured.back()["new_instructions"] = count;
  }
  if (smt && mode_ != CS_UNTIMED) {
    const timing::SmtCore::Result result = smt->end_call();
    if (mode_ == CS_MEASURED) measured.back()["smt"] = result;
  }
  mode_ = kOutsideCalls;
  instructions_ = slow_steps_ = 0;
  std::ranges::fill(executions_, 0);
}

void Simulation::pause_call() {
  backlog_.finish();
  paused_ = true;
  paused_steps_ = 0;
}

void Simulation::resume_call(uint32_t return_address) {
  backlog_.finish();
  paused_ = false;
  for (timing::Thread& thread : threads_) thread.resume_call(return_address);
}

void Simulation::intercept() { (paused_ ? paused_steps_ : slow_steps_) += kStepsOfInterception; }

void Simulation::system_call(uint64_t number) {
  if (!paused_) ++system_calls_[trace::system_call_name(number)];
}

// Counts this call's executions of instructions that the last timed call did not run.
uint64_t Simulation::count_new_instructions() {
  std::vector<uint32_t> code;
  uint64_t count = 0;
  for (const trace::TracedBlock& block : blocks_) {
    if (executions_[block.id] == 0 || block.is_iteration) continue;
    for (const decode::Instruction& instruction : block.instructions) {
      code.push_back(instruction.address);
      if (!std::ranges::binary_search(last_code_, instruction.address)) count += executions_[block.id];
    }
  }
  std::ranges::sort(code);
  last_code_ = std::move(code);
  return count;
}

void Simulation::handle_fault(int signal, uint32_t address) {
  if (mode_ != CS_MEASURED || paused_ || threads_.empty()) return;
  throw Failure(Blame::request, "the built-in model has no timing for the " + trace::signal_name(signal) + " at " +
                                    image_.describe(address) + ", which the measured call handles");
}

const std::vector<decode::Instruction>& Simulation::timed_instructions(const trace::TracedBlock& block) {
  const bool is_rewritten = application && (mode_ == CS_WARM_UP || mode_ == CS_MEASURED);
  return is_rewritten ? application->instructions_of(block) : block.instructions;
}

json Simulation::call_result() {
  std::map<std::string, uint64_t> mix;
  std::map<std::string, uint64_t> mnemonics;
  Lines executed;
  for (const trace::TracedBlock& block : blocks_) {
    if (executions_[block.id] == 0 || block.is_iteration) continue;
    for (const decode::Instruction& instruction : timed_instructions(block)) {
      mix[decode::mix_class_of(instruction, image_)] += executions_[block.id];
      mnemonics[instruction.mnemonic] += executions_[block.id];
    }
    if (profiled_) count_lines(timed_instructions(block), executions_[block.id], executed);
  }
  json result{{"instructions", instructions_}, {"mix", mix}, {"mnemonics", mnemonics}, {"system_calls", system_calls_}};
  for (const auto& [address, counted] : executed) {
    json line = describe(counted.first, image_);
    line["executions"] = counted.second;
    result["listing"].push_back(std::move(line));
  }
  if (application) result.update(application->report(blocks_, executions_));
  result["values"] = json::array();
  for (const auto& [place, value] : predictor_.results) {
    result["values"].push_back({{"address", place.first},
                                {"position", place.second},
                                {"executions", value.executions},
                                {"repeats", value.repeats},
                                {"digest", value.digest}});
  }
  for (size_t at = 0; at < cores_.size(); ++at) {
    json machine{{"cycles", threads_[at].cycles()}, {"statistics", cores_[at].statistics}};
    machine["replayed_micro_ops"] = threads_[at].replayed_micro_ops();
    if (profiled_) machine["profile"] = profilers_[at].finish();
    result["machines"].push_back(std::move(machine));
  }
  return result;
}

void Simulation::consume(std::span<const trace::TracedBlock> blocks, std::span<const uint32_t> trace, uint32_t next) {
  blocks_ = blocks;
  executions_.resize(blocks.size());
  tallies_.resize(blocks.size());
  cracked_.resize(blocks.size());
  if (paused_) {
    pass_over(trace, next);
    return;
  }
  const bool timed = (mode_ == CS_WARM_UP || mode_ == CS_MEASURED) && !threads_.empty();
  const bool is_watched = mode_ == CS_MEASURED && (access_log || surveyor || application);
  uint64_t instructions = 0;
  if (timed) backlog_.add_trace(trace);
  for (size_t at = 0, following = 0; at < trace.size(); at = following) {
    const trace::TracedBlock& block = blocks[trace[at]];
    const uint32_t* const record = &trace[at];
    following = at + block.record_words;
    const uint32_t target = following < trace.size() ? blocks[trace[following]].address : next;
    checker_.check(block, record);
    if (!block.values.empty() && mode_ == CS_MEASURED) predictor_.observe(block, record);
    if (is_watched) watch(block, record, target);
    if (mode_ == CS_UNTIMED) install_stores(block, record);
    Tally& tally = tallies_[block.id];
    if (executions_[block.id]++ == 0) begin_tally(block, timed, tally);
    (block.is_iteration ? slow_steps_ : instructions) += tally.instructions;
    if (tally.cracked == nullptr) continue;
    backlog_.add_step(*tally.cracked, at, target);
    if (smt) smt->step(*tally.cracked, record, target);
  }
  instructions_ += instructions;
  const uint64_t limit =
      mode_ == kOutsideCalls ? std::max(instruction_limit_, kLeastLimitOutsideCalls) : instruction_limit_;
  if (std::max(instructions_, slow_steps_) > limit) {
    throw Failure(Blame::kernel, "ran past the limit of " + std::to_string(limit) + " instructions in one call, near " +
                                     image_.describe(trace.empty() ? next : blocks[trace.front()].address) +
                                     ". If it is not an endless loop, raise --max-instructions");
  }
}

void Simulation::watch(const trace::TracedBlock& block, const uint32_t* record, uint32_t next) {
  if (access_log) access_log->observe(block, record);
  if (surveyor) surveyor->observe(block, record, next);
  if (application) application->check(block, record);
}

void Simulation::begin_tally(const trace::TracedBlock& block, bool timed, Tally& tally) {
  timing::Block& cracked = cracked_[block.id];
  // A block is cracked only once, since the threads keep pointers into it.
  if (timed && cracked.micro_ops.empty()) {
    cracked = crack(block, image_, mode_ == CS_MEASURED);
    if (application) application->replace_micro_ops(block, cracked);
  }
  tally = {timed_instructions(block).size(), timed && !cracked.micro_ops.empty() ? &cracked : nullptr};
}

// Between its measured calls, a program only changes what the data caches hold.
void Simulation::pass_over(std::span<const uint32_t> trace, uint32_t next) {
  for (size_t at = 0; at < trace.size(); at += blocks_[trace[at]].record_words) {
    const trace::TracedBlock& block = blocks_[trace[at]];
    checker_.check(block, &trace[at]);
    paused_steps_ += block.instructions.size();
    for (timing::Core& core : cores_) {
      for (const trace::Access& access : block.accesses) core.memory.touch(trace[at + access.word], access.bytes);
    }
    install_stores(block, &trace[at]);
  }
  if (const uint64_t limit = std::max(instruction_limit_, kLeastLimitOutsideCalls); paused_steps_ > limit) {
    throw Failure(Blame::kernel, "ran past the limit of " + std::to_string(limit) + " instructions outside the " +
                                     "function, near " + image_.describe(next) +
                                     ". If it is not an endless loop, raise --max-instructions");
  }
}

// Key set-up is not timed, but the tables that it writes are in the caches afterwards.
void Simulation::install_stores(const trace::TracedBlock& block, const uint32_t* record) {
  for (const trace::TableEvent& event : block.table_events) {
    if (event.kind != trace::TableEvent::Kind::store) continue;
    for (timing::Core& core : cores_) core.memory.install(record[event.word], event.bytes);
    if (smt) smt->install(record[event.word], event.bytes);
  }
}

}  // namespace ciphersim
