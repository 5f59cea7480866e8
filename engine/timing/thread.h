// One instruction stream through a core. It binds each block, predicts its branch, and has the pipeline time it.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "timing/block.h"
#include "timing/branch_predictor.h"
#include "timing/core.h"
#include "timing/memo_limits.h"
#include "timing/pipeline.h"
#include "timing/step.h"
#include "timing/timeline.h"

namespace ciphersim::timing {

class Environment;
class Memo;

class Thread {
 public:
  // `space` is added to its addresses, to keep them apart from another thread's in the caches.
  explicit Thread(Core& core, uint64_t space = 0);
  // This thread memoises its timing, so it must have the core to itself and be given whole blocks.
  Thread(Core& core, const MemoLimits& limits);
  ~Thread();

  // Starts a call on an empty pipeline. Caches and predictors keep what they hold.
  // Given a timeline, it records the call there.
  void begin_call(uint32_t return_address, Timeline* timeline = nullptr);
  // Starts one more call on an empty pipeline. Its cycles, statistics and timeline add to those since `begin_call`.
  void resume_call(uint32_t return_address);

  // Times one execution of `block`. `record` is its trace record and `next` the address that followed it.
  void step(const Block& block, const uint32_t* record, uint32_t next);
  // These two do the same for many executions. The first touches nothing that the second does, so it may run ahead on
  // another thread of the host. `mispredicted` has a place for each step.
  void predict(std::span<const Step> steps, uint8_t* mispredicted);
  void time(std::span<const Step> steps, const uint32_t* trace, const uint8_t* mispredicted);

  // From the call's first fetch to its last retirement so far.
  [[nodiscard]] Cycle cycles() const { return retired() - call_start_; }
  // Counts the micro-ops of all calls whose timing was remembered, and not worked out again.
  [[nodiscard]] uint64_t replayed_micro_ops() const;

  // `step` in pieces, so that another thread's micro-ops can come between. After `begin_block`, which says how many
  // there are, each micro-op is fetched and then dispatched. `stages` are those of the one that was last touched.
  size_t begin_block(const Block& block, const uint32_t* record, uint32_t next);
  const BoundOp& fetch_next();
  void postpone_fetch(Cycle cycle);
  const Stages& dispatch_next(Cycle earliest);
  [[nodiscard]] bool in_block() const { return !stepped_.ops.empty(); }
  [[nodiscard]] const Stages& stages() const { return stepped_.progress.at; }

  // These two are for use between calls.
  [[nodiscard]] Cycle retired() const;
  void idle_until(Cycle cycle);

 private:
  // This is a block that is being timed one micro-op at a time.
  struct Stepped {
    Visit visit;
    std::span<const BoundOp> ops;  // These are still to come.
    Pipeline::Progress progress;
  };

  template <bool kDetailed>
  void time(std::span<const Step> steps, const uint32_t* trace, const uint8_t* mispredicted);
  Visit begin_visit(const Block& block, const uint32_t* record, uint32_t next, bool mispredicted);
  ThreadBlock& bound_for_next(const Block& block);
  ThreadBlock& bound_of(const Block& block, RenamerState state);
  ThreadBlock& add_block(const Block& block, RenamerState state);
  void enter_call(uint32_t return_address);

  Core& core_;
  const bool detailed_;
  Pipeline pipeline_;
  std::unique_ptr<Environment> environment_;
  std::unique_ptr<Memo> memo_;
  std::unique_ptr<BranchPredictor> predictor_;
  std::deque<ThreadBlock> blocks_;
  std::array<std::vector<ThreadBlock*>, RenamerState::kCount> bound_;  // Each is indexed by the block's id.
  UpperHalves upper_ = UpperHalves::clean;
  int64_t stack_offset_ = 0;  // The stack engine is this many words ahead of %rsp.
  Cycle call_start_ = 0;
  Stepped stepped_;
};

}  // namespace ciphersim::timing
