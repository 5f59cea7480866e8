// An out-of-order pipeline, as far as it depends on no address and no value. For the rest it asks an Environment.
// A single pass in program order gives each micro-op its fetch, dispatch, issue, completion and retirement cycle from
// those of its predecessors, by the rows of constraints.h. Wrong-path execution and the number of physical registers
// are left out. The pass is defined in walk.h, and the state that it leaves is listed in pipeline_state.cc.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "timing/binding.h"
#include "timing/block.h"
#include "timing/constraint_walk.h"
#include "timing/core.h"
#include "timing/front_end.h"
#include "timing/resident_blocks.h"
#include "timing/timeline.h"

namespace ciphersim::timing {

struct Loaded;

// A thread has one of these for each block and each state of the renamer in which the block runs.
struct ThreadBlock : BoundBlock {
  uint32_t number = 0;
  uint32_t address = 0;
  uint32_t end_address = 0;
  Branch branch = Branch::none;
  Residence in_lines{};  // This is for the instruction cache and its TLB.
  Residence in_micro_op_cache{};
};

// This says which caches are known to hold all of a block, so that it need not look in them.
struct Resident {
  bool lines = false;
  bool micro_ops = false;
};

// This is one execution of a block.
struct Visit {
  const ThreadBlock* block = nullptr;
  uint32_t next = 0;  // This address follows it.
  bool mispredicted = false;
};

// kRecord keeps a timeline. kDetailed adds what only real cores' models have, such as ports, a front end and bypass
// delays; `needs_detail` in thread.cc says which machines need it. `Asked` is an Environment, or stands in for one.
class Pipeline {
 public:
  // This is where the walk through a block has got to.
  struct Progress {
    const ThreadBlock* block = nullptr;
    Resident resident{};
    const Encoded* instruction = nullptr;  // This is the next.
    int64_t slot = 0;
    // A micro-op starts from the cycles of the one before it, which keeps fetch, dispatch and retirement in order.
    Stages at{};
    IssueTable::Claim* claim = nullptr;  // Its port has been chosen.
    Cycle front_end_cycles = 0;
  };

  explicit Pipeline(Core& core)
      : core_(core), machine_(core.machine), constraints_(machine_), front_end_(machine_.front_end) {}

  template <bool kRecord, bool kDetailed, typename Asked>
  [[gnu::noinline]] void walk(const Visit& visit, Asked& environment);

  // These are `walk` in pieces. Between entering and leaving, each micro-op is fetched and then executed.
  template <bool kDetailed, typename Asked>
  [[gnu::always_inline]] inline Progress enter(const ThreadBlock& block, Asked& environment);
  template <bool kDetailed, typename Asked>
  [[gnu::always_inline]] inline void fetch(const BoundOp& op, Progress& progress, Asked& environment);
  inline void postpone_fetch(const BoundOp& op, Progress& progress, Cycle cycle);
  template <bool kRecord, bool kDetailed, typename Asked>
  [[gnu::always_inline]] inline void execute(const BoundOp& op, Progress& progress, Asked& environment);
  [[gnu::always_inline]] inline void leave(const Visit& visit, const Progress& progress);

  // These are the cycles in which the last micro-op was fetched, dispatched and retired.
  [[nodiscard]] const Stages& last() const { return last_; }
  [[nodiscard]] const std::optional<FrontEnd>& front_end() const { return front_end_; }
  [[nodiscard]] Timeline* timeline() const { return timeline_; }

  // These three are for use between calls.
  void record_in(Timeline* timeline) { timeline_ = timeline; }
  void fetch_from(Cycle cycle) { last_.fetched = cycle; }
  void idle_until(Cycle cycle) { last_.retired = later(last_.retired, cycle); }

  // The next block of this call is not dispatched before this cycle.
  [[nodiscard]] Cycle next_dispatch() const {
    Stages next = last_;
    wait_for<Stage::dispatched, Source::self>(machine_, last_, BoundOp{}, next);
    return next.dispatched;
  }
  // The snapshot's origin is that cycle. Another block must follow in this call, and no other thread may share the
  // core.
  void transfer(Snapshot& snapshot);

 private:
  template <bool kDetailed>
  [[gnu::always_inline]] inline void wait_for_operands(const BoundOp& op, Stages& at) const;
  template <bool kDetailed>
  [[gnu::always_inline]] inline void enter_scheduler(const BoundOp& op, Progress& progress);
  template <bool kDetailed>
  [[gnu::always_inline]] inline void issue(Progress& progress);
  template <bool kDetailed, typename Asked>
  [[gnu::always_inline]] inline Loaded access_memory(const BoundOp& op, uint32_t index, Progress& progress,
                                                     Asked& environment);
  inline void follow_branch(const Visit& visit, Cycle resolved);

  Core& core_;
  const Machine& machine_;
  ConstraintWalk constraints_;
  std::optional<FrontEnd> front_end_;
  Timeline* timeline_ = nullptr;
  std::array<Cycle, reg::count> ready_{};  // These say when each register's latest value is there.
  std::array<Domain, reg::count> domain_{};
  int64_t slots_ = 0;  // This is the number of the last slot.
  Stages last_{};
  // A taken branch was last fetched in this cycle, and there were this many in it.
  Cycle taken_cycle_ = 0;
  int taken_count_ = 0;
};

}  // namespace ciphersim::timing
