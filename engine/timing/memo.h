// Exact memoisation of the timing walk, after Schnarr and Larus's FastSim (ASPLOS 1998).
//
// The trace is cut into stretches of some blocks. The pipeline's state at the end of one follows from its state at the
// start, the blocks, and the environment's answers. So a stretch is remembered as the questions that it asked, their
// answers, and the next state. To replay it, the same questions are put to the real environment, which therefore sees
// every access in its own cycle. While the answers are the remembered ones, the pipeline is not touched. At the first
// new one, it is restored to the start of the stretch and walked from there.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "timing/environment.h"
#include "timing/memo_limits.h"
#include "timing/memo_table.h"
#include "timing/pipeline.h"
#include "timing/recorder.h"
#include "timing/snapshot.h"

namespace ciphersim::timing {

class Memo {
 public:
  // Says whether the machine's states are small enough to be worth remembering.
  static bool suits(const Machine& machine);

  Memo(Pipeline& pipeline, Environment& environment, bool detailed, const MemoLimits& limits);

  // Says whether it has timed the visit. If not, the pipeline is up to date and the caller walks it.
  template <bool kDetailed>
  [[gnu::always_inline]] bool times(const Visit& visit) {
    if (mode_ == Mode::replaying && replay<kDetailed>(visit)) return true;
    if (mode_ == Mode::resting) {
      rest_ops_ -= std::ssize(visit.block->ops);
      if (rest_ops_ >= 0) return false;
    }
    return times_anew(visit);
  }

  // Brings the pipeline up to date, so that it can be read.
  void catch_up();
  // Does the same, so that it can be changed.
  void interrupt();

  [[nodiscard]] uint64_t replayed_micro_ops() const { return replayed_micro_ops_; }

 private:
  enum class Mode : uint8_t { resting, recording, replaying };
  using Node = MemoTable::Node;

  // These are defined in replay.h.
  template <bool kDetailed>
  [[gnu::always_inline]] inline bool replay(const Visit& visit);
  template <bool kDetailed>
  [[gnu::always_inline]] inline const Node* replay_plain_loads(const Node* node);
  template <bool kDetailed>
  [[gnu::always_inline]] inline const Node* replay_read(const Node* node, const BoundOp& op);
  template <bool kDetailed>
  [[gnu::always_inline]] inline const Node* replay_store(const Node* node, const BoundOp& op);

  bool times_anew(const Visit& visit);
  template <bool kDetailed>
  [[gnu::noinline]] bool replay_first(const Visit& visit);
  const Node* find_answer(const Node* node, bool flag, Cycle first, Cycle second = 0, Cycle third = 0);
  const Node* find_event(const Node* node, const Event& event);
  [[gnu::always_inline]] inline const Node* branch_to(const Node* node, const Node* alternative);
  [[gnu::always_inline]] inline void enter_state(uint32_t state, Cycle origin);
  void record(const Visit& visit);
  [[nodiscard]] bool ends_stretch(const Visit& visit) const;
  bool begin_stretch();
  void rest(int64_t ops);

  Pipeline& pipeline_;
  Environment& environment_;
  const bool detailed_;
  const MemoLimits limits_;
  MemoTable table_;
  Recorder recorder_;
  Snapshot snapshot_;
  std::vector<const ThreadBlock*> blocks_;  // It has each block that has been recorded, by its number.
  Mode mode_ = Mode::resting;

  // These describe the present stretch.
  uint32_t state_ = 0;
  Cycle origin_ = 0;
  bool pipeline_is_at_start_ = false;
  int64_t recorded_ops_ = 0;
  uint32_t recorded_micro_ops_ = 0;
  // It ends only when the next visit comes, so a state never has to allow for the end of a call.
  bool is_complete_ = false;
  // A replay has left its row of nodes at these places, and expects this node.
  std::vector<std::pair<const Node*, const Node*>> branches_;
  const Node* place_ = nullptr;
  std::optional<Event> new_answer_;  // The environment has given it, and the table lacks it.

  // Recording spends the credit, and replaying earns it. Each time that it runs out, the rest is longer.
  int64_t credit_ops_;
  int64_t rest_ops_;
  int64_t next_rest_ops_;
  uint64_t replayed_micro_ops_ = 0;
  uint64_t credited_micro_ops_ = 0;
};

}  // namespace ciphersim::timing
