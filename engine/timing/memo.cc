#include "timing/memo.h"

#include <algorithm>

#include "timing/replay.h"
#include "timing/walk.h"

namespace ciphersim::timing {

namespace {

// A snapshot takes time for each micro-op and each cycle in flight, so these are limited.
constexpr int kMostEntries = 2048;
constexpr Cycle kMostCyclesInFlight = 4096;
// The credit's unit is the time that recording adds to one micro-op. These are what replaying one saves, and what
// saving or restoring a snapshot costs.
constexpr int64_t kCreditPerReplay = 2;
constexpr int64_t kCreditPerSnapshot = 128;
// A stretch may end this many times sooner at the best place, and this many times later at the worst.
constexpr int64_t kSoonerFactor = 32, kLaterFactor = 4;

}  // namespace

bool Memo::suits(const Machine& machine) {
  return std::ranges::all_of(kConstraints, [&machine](const Constraint& row) {
    const int entries = row.size == nullptr ? 0 : row.distance(machine);
    return entries <= kMostEntries || entries == kUnlimited;
  });
}

Memo::Memo(Pipeline& pipeline, Environment& environment, bool detailed, const MemoLimits& limits)
    : pipeline_(pipeline),
      environment_(environment),
      detailed_(detailed),
      limits_(limits),
      table_(limits.table_bytes),
      recorder_(environment),
      credit_ops_(limits.trial_ops),
      rest_ops_(limits.stretch_ops),
      next_rest_ops_(2 * limits.trial_ops) {}

template <bool kDetailed>
bool Memo::replay_first(const Visit& visit) {
  return replay<kDetailed>(visit);
}

// A replay has failed, a rest is over, or a stretch is being recorded.
bool Memo::times_anew(const Visit& visit) {
  if (mode_ == Mode::resting || (mode_ == Mode::recording && is_complete_)) {
    if (!begin_stretch()) return false;
    if (detailed_ ? replay_first<true>(visit) : replay_first<false>(visit)) return true;
  }
  catch_up();
  record(visit);
  return true;
}

void Memo::catch_up() {
  if (mode_ != Mode::replaying) return;
  mode_ = Mode::recording;
  if (!pipeline_is_at_start_) {
    credit_ops_ -= kCreditPerSnapshot;
    snapshot_.begin_restoring(table_.snapshot_of(state_), origin_);
    pipeline_.transfer(snapshot_);
  }
  std::vector<Event>& log = recorder_.begin(origin_);
  const Node* at = table_.nodes() + table_.root_of(state_);
  const auto recall_until = [&](const Node* end) {
    for (; at != end; ++at) log.push_back(at->as<Cycle>());
  };
  for (const auto& [from, to] : branches_) {
    recall_until(from);
    at = to;
  }
  recall_until(place_);
  if (new_answer_) log.push_back(*new_answer_);
  new_answer_.reset();
  recorded_ops_ = 0;
  recorded_micro_ops_ = 0;
  // A replay stops at a visit or an end, unless it has failed within the last visit, which the caller then records.
  const bool has_failed_within = place_->kind != EventKind::visit && place_->kind != EventKind::end;
  std::vector<Visit> visits;
  for (const Event& event : log) {
    if (event.kind == EventKind::visit) visits.push_back({blocks_[event.subject], event.address, event.flag});
  }
  if (has_failed_within) visits.pop_back();
  for (const Visit& visit : visits) record(visit);
}

void Memo::interrupt() {
  catch_up();
  if (mode_ == Mode::recording) rest(limits_.stretch_ops);
}

// Gives the node, or the one among its alternatives, that has this answer. If none has, it keeps the answer.
const Memo::Node* Memo::find_answer(const Node* node, bool flag, Cycle first, Cycle second, Cycle third) {
  Event event = node->as<Cycle>();
  event.flag = flag;
  event.answer = {first, second, third};
  return find_event(node, event);
}

const Memo::Node* Memo::find_event(const Node* node, const Event& event) {
  for (const Node* other = node;; other = table_.nodes() + other->alternative) {
    if (other->flag == event.flag && std::ranges::equal(other->answer, event.answer)) return branch_to(node, other);
    if (other->alternative == MemoTable::kNowhere) break;
  }
  new_answer_ = event;
  return nullptr;
}

void Memo::record(const Visit& visit) {
  if (visit.block->number >= blocks_.size()) blocks_.resize(visit.block->number + 1);
  blocks_[visit.block->number] = visit.block;
  recorded_micro_ops_ += visit.block->micro_ops;
  recorder_.visit(visit);
  if (detailed_) {
    pipeline_.walk<false, true>(visit, recorder_);
  } else {
    pipeline_.walk<false, false>(visit, recorder_);
  }
  recorded_ops_ += std::ssize(visit.block->ops);
  credit_ops_ -= std::ssize(visit.block->ops);
  is_complete_ = ends_stretch(visit);
}

// Stretches repeat only if they are cut in the same places. A misprediction is the best place, since it empties much
// of the pipeline, and the inside of a short loop is the worst.
bool Memo::ends_stretch(const Visit& visit) const {
  if (visit.mispredicted) return recorded_ops_ >= limits_.stretch_ops / kSoonerFactor;
  return recorded_ops_ >= limits_.stretch_ops * (visit.next == visit.block->address ? kLaterFactor : 1);
}

// Ends the stretch that is being recorded, if any, and says whether another has begun.
bool Memo::begin_stretch() {
  credit_ops_ += kCreditPerReplay * static_cast<int64_t>(replayed_micro_ops_ - credited_micro_ops_);
  credited_micro_ops_ = replayed_micro_ops_;
  if (credit_ops_ > 2 * limits_.trial_ops) {
    credit_ops_ = next_rest_ops_ = 2 * limits_.trial_ops;
  } else if (credit_ops_ < 0) {
    credit_ops_ = limits_.trial_ops / 4;
    rest(next_rest_ops_);
    next_rest_ops_ = std::min(2 * next_rest_ops_, 64 * limits_.trial_ops);
    return false;
  }
  const Cycle origin = pipeline_.next_dispatch();
  if (pipeline_.last().retired - origin > kMostCyclesInFlight) {
    rest(limits_.stretch_ops);
    return false;
  }
  const bool is_full = table_.is_full();
  if (is_full) table_.clear();
  snapshot_.begin_saving(origin);
  pipeline_.transfer(snapshot_);
  credit_ops_ -= kCreditPerSnapshot;
  const uint32_t state = table_.state_of(snapshot_.saved());
  if (mode_ == Mode::recording && !is_full) table_.add(state_, recorder_.end(state, origin, recorded_micro_ops_));
  enter_state(state, origin);
  pipeline_is_at_start_ = true;
  return true;
}

void Memo::rest(int64_t ops) {
  mode_ = Mode::resting;
  rest_ops_ = ops;
}

}  // namespace ciphersim::timing
