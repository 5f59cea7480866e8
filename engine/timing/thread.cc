#include "timing/thread.h"

#include <utility>

#include "timing/environment.h"
#include "timing/memo.h"
#include "timing/replay.h"
#include "timing/walk.h"

namespace ciphersim::timing {

namespace {

// A key whose code stands under kDetailed belongs here.
bool needs_detail(const Core& core) {
  const CoreKeys& keys = core.machine.core;
  const MemoryKeys& memory = core.machine.memory;
  return !core.ports.empty() || core.machine.front_end || keys.bypass_latency != 0 || keys.vector_bytes < kZmmBytes ||
         memory.disambiguation == Disambiguation::predicted || memory.renaming != Renaming::no ||
         memory.commit_latency != 0 || memory.commit_bytes != 0 || memory.page_alias_latency != 0 ||
         keys.stack_engine == StackEngine::synchronised || keys.dirty_upper != DirtyUpper::none ||
         Divider::varies(keys) ||
         memory.split_load_latency + memory.split_load_interval + memory.page_split_load_latency +
                 memory.page_split_load_interval + memory.split_store_cycles + memory.page_split_store_cycles !=
             0;
}

}  // namespace

Thread::Thread(Core& core, uint64_t space)
    : core_(core),
      detailed_(needs_detail(core) || space != 0),
      pipeline_(core),
      environment_(std::make_unique<Environment>(core, space)),
      predictor_(std::make_unique<BranchPredictor>(core.machine.branch)) {}

Thread::Thread(Core& core, const MemoLimits& limits) : Thread(core) {
  environment_->own_core();
  if (Memo::suits(core.machine)) memo_ = std::make_unique<Memo>(pipeline_, *environment_, detailed_, limits);
}

Thread::~Thread() = default;

void Thread::begin_call(uint32_t return_address, Timeline* timeline) {
  enter_call(return_address);
  call_start_ = later(retired(), environment_->committed()) + 1;
  pipeline_.fetch_from(call_start_);
  core_.statistics = {};
  pipeline_.record_in(timeline);
  if (timeline != nullptr) timeline->start = call_start_;
}

void Thread::resume_call(uint32_t return_address) {
  enter_call(return_address);
  if (retired() < call_start_) return;  // It is the first.
  Stages first{};
  wait_for<Stage::fetched, Source::ended_call>(core_.machine, pipeline_.last(), BoundOp{}, first);
  pipeline_.fetch_from(first.fetched);
  if (Timeline* timeline = pipeline_.timeline()) timeline->entries.back().ends_call = true;
}

// Callers clear the upper halves, by convention.
void Thread::enter_call(uint32_t return_address) {
  if (memo_) memo_->interrupt();
  predictor_->enter(return_address);
  upper_ = UpperHalves::clean;
  stack_offset_ = 0;
}

Cycle Thread::retired() const {
  if (memo_) memo_->catch_up();
  return pipeline_.last().retired;
}

void Thread::idle_until(Cycle cycle) {
  if (memo_) memo_->interrupt();
  pipeline_.idle_until(cycle);
}

uint64_t Thread::replayed_micro_ops() const { return memo_ ? memo_->replayed_micro_ops() : 0; }

[[gnu::always_inline]] inline ThreadBlock& Thread::bound_of(const Block& block, RenamerState state) {
  const std::vector<ThreadBlock*>& known = bound_[state.number()];
  return block.id < known.size() && known[block.id] != nullptr ? *known[block.id] : add_block(block, state);
}

ThreadBlock& Thread::add_block(const Block& block, RenamerState state) {
  const auto number = static_cast<uint32_t>(blocks_.size());
  ThreadBlock& added = blocks_.emplace_back(
      ThreadBlock{bind(block, core_, state), number, block.address, block.end_address, block.branch});
  if (const std::optional<FrontEnd>& front_end = pipeline_.front_end()) front_end->divide(added.instructions);
  std::vector<ThreadBlock*>& known = bound_[state.number()];
  if (block.id >= known.size()) known.resize(block.id + 1);
  known[block.id] = &added;
  return added;
}

// Gives the block as it runs in the renamer's present state, and moves that state past it.
[[gnu::always_inline]] inline ThreadBlock& Thread::bound_for_next(const Block& block) {
  ThreadBlock* bound = &bound_of(block, {upper_, false});
  if (bound->stack.names_pointer && std::exchange(stack_offset_, 0) + bound->stack.before != 0) {
    bound = &bound_of(block, {upper_, true});
  }
  stack_offset_ += bound->stack.after;
  upper_ = bound->upper;
  return *bound;
}

// Does all that does not depend on when the block runs.
[[gnu::always_inline]] inline Visit Thread::begin_visit(const Block& block, const uint32_t* record, uint32_t next,
                                                        bool mispredicted) {
  ThreadBlock& bound = bound_for_next(block);
  environment_->begin_block(bound, record);
  core_.statistics.micro_ops += bound.micro_ops;
  core_.statistics.branch_mispredictions += mispredicted ? 1 : 0;
  return {&bound, next, mispredicted};
}

void Thread::step(const Block& block, const uint32_t* record, uint32_t next) {
  const std::array steps{Step{&block, 0, next}};
  uint8_t mispredicted = 0;
  predict(steps, &mispredicted);
  time(steps, record, &mispredicted);
}

void Thread::predict(std::span<const Step> steps, uint8_t* mispredicted) {
  BranchPredictor& predictor = *predictor_;
  for (const Step& step : steps) *mispredicted++ = predictor.predicts(*step.block, step.next) ? 0 : 1;
}

template <bool kDetailed>
void Thread::time(std::span<const Step> steps, const uint32_t* trace, const uint8_t* mispredicted) {
  Memo* const memo = pipeline_.timeline() == nullptr ? memo_.get() : nullptr;
  for (const Step& step : steps) {
    const Visit visit = begin_visit(*step.block, trace + step.word, step.next, *mispredicted++ != 0);
    if (memo != nullptr && memo->times<kDetailed>(visit)) continue;
    if (pipeline_.timeline() != nullptr) {
      pipeline_.walk<true, true>(visit, *environment_);
    } else {
      pipeline_.walk<false, kDetailed>(visit, *environment_);
    }
  }
}

void Thread::time(std::span<const Step> steps, const uint32_t* trace, const uint8_t* mispredicted) {
  if (detailed_) {
    time<true>(steps, trace, mispredicted);
  } else {
    time<false>(steps, trace, mispredicted);
  }
}

size_t Thread::begin_block(const Block& block, const uint32_t* record, uint32_t next) {
  const Visit visit = begin_visit(block, record, next, !predictor_->predicts(block, next));
  stepped_ = {visit, visit.block->ops, pipeline_.enter<true>(*visit.block, *environment_)};
  return stepped_.ops.size();
}

const BoundOp& Thread::fetch_next() {
  pipeline_.fetch<true>(stepped_.ops.front(), stepped_.progress, *environment_);
  return stepped_.ops.front();
}

void Thread::postpone_fetch(Cycle cycle) { pipeline_.postpone_fetch(stepped_.ops.front(), stepped_.progress, cycle); }

const Stages& Thread::dispatch_next(Cycle earliest) {
  Pipeline::Progress& progress = stepped_.progress;
  progress.at.dispatched = later(progress.at.dispatched, earliest);
  pipeline_.execute<false, true>(stepped_.ops.front(), progress, *environment_);
  stepped_.ops = stepped_.ops.subspan(1);
  if (!in_block()) pipeline_.leave(stepped_.visit, progress);
  return progress.at;
}

}  // namespace ciphersim::timing
