// The part of Memo that follows remembered stretches. It is apart so that it can be inlined into the loop over a trace.
#pragma once

#include "timing/memo.h"

namespace ciphersim::timing {

// Says whether the table had all of the visit. If not, `place_` is the node at which it had nothing that matched.
template <bool kDetailed>
bool Memo::replay(const Visit& visit) {
  const ThreadBlock& block = *visit.block;
  const BoundOp* const ops = block.ops.data();
  const Node* node = place_;
  if (node->kind == EventKind::end) {
    replayed_micro_ops_ += node->address;
    enter_state(node->subject, origin_ + node->answer[0]);
    pipeline_is_at_start_ = false;
    node = place_;
  }
  const auto is_visit = [&](const Node& other) {
    return other.subject == block.number && other.address == visit.next && other.flag == visit.mispredicted;
  };
  if (!is_visit(*node)) {
    const Node* other = node;
    do {
      if (other->alternative == MemoTable::kNowhere) return false;
      other = table_.nodes() + other->alternative;
    } while (!is_visit(*other));
    node = branch_to(node, other);
  }
  const auto follows = [&](const Node* matched) {
    if (matched == nullptr) [[unlikely]] {
      place_ = node;
      return false;
    }
    node = matched + 1;
    return true;
  };

  ++node;  // Every visit begins by entering its block.
  const auto [lines, micro_ops] = environment_.enter(origin_ + node->asked[0], kDetailed && node->asked[1] != 0);
  const bool is_same = lines == (node->answer[0] != 0) && micro_ops == (node->answer[1] != 0);
  if (!follows(is_same ? node : find_answer(node, false, lines ? 1 : 0, micro_ops ? 1 : 0))) return false;
  for (;;) {
    node = replay_plain_loads<kDetailed>(node);
    const Node* matched = node;
    if (node->kind == EventKind::read) {
      matched = replay_read<kDetailed>(node, ops[node->subject]);
    } else if (node->kind == EventKind::store) {
      matched = replay_store<kDetailed>(node, ops[node->subject]);
    } else if (node->kind == EventKind::visit || node->kind == EventKind::end) {
      break;
    } else if (node->kind == EventKind::look_up) {
      const bool held = environment_.holds(block.instructions[node->subject], node->subject);
      if (held != node->flag) matched = find_answer(node, held, 0);
    } else if (node->kind == EventKind::fetch) {
      const Cycle fetched = environment_.fetch<kDetailed>(node->address, origin_ + node->asked[0]) - origin_;
      if (fetched != node->answer[0]) matched = find_answer(node, false, fetched);
    } else {
      const Cycle dispatched = origin_ + node->asked[0], issued = origin_ + node->asked[1];
      matched = find_answer(node, false, environment_.divide(ops[node->subject], node->subject, dispatched, issued));
    }
    if (!follows(matched)) return false;
  }
  place_ = node;
  return true;
}

// Gives the first node from this one on that is no plain load, or whose load is not plain this time.
template <bool kDetailed>
const Memo::Node* Memo::replay_plain_loads(const Node* node) {
  Environment& environment = environment_;
  const Cycle origin = origin_;
  for (; node->kind == EventKind::read && node->address != 0; ++node) {
    const Stages at{
        .dispatched = origin + node->asked[0], .ready = origin + node->answer[0], .issued = origin + node->asked[2]};
    const auto trace_word = static_cast<uint16_t>(node->address);
    if (!environment.load_plainly<kDetailed>(node->subject, trace_word, node->address >> 16, origin + node->asked[1],
                                             at))
      break;
  }
  return node;
}

template <bool kDetailed>
const Memo::Node* Memo::replay_read(const Node* node, const BoundOp& op) {
  const Cycle origin = origin_;
  const Feed feed = environment_.feed<kDetailed>(op, node->subject, origin + node->asked[0], origin + node->asked[1]);
  // Only a stretch in which the read was ready in this cycle knows when it issues. Nothing has changed yet.
  const Node* known = node;
  while (feed.ready - origin != known->answer[0]) [[unlikely]] {
    if (known->alternative == MemoTable::kNowhere) return nullptr;
    known = table_.nodes() + known->alternative;
  }
  const Loaded loaded = environment_.read<kDetailed>(op, node->subject, feed, origin + known->asked[2]);
  if (loaded.done - origin == known->answer[1] && loaded.misordered == known->flag) [[likely]]
    return known == node ? node : branch_to(node, known);
  Event event = known->as<Cycle>();
  answer_read(event, op, feed.ready - origin, loaded.done - origin, loaded.misordered);
  return find_event(node, event);
}

template <bool kDetailed>
const Memo::Node* Memo::replay_store(const Node* node, const BoundOp& op) {
  const Cycle origin = origin_;
  Stages at{.dispatched = origin + node->asked[0],
            .addressed = origin + node->asked[1],
            .issued = origin + node->asked[2],
            .retired = origin + node->asked[3]};
  environment_.store<kDetailed>(op, node->subject, at);
  const Cycle done = at.done - origin, retired = at.retired - origin, committed = at.committed - origin;
  if (done == node->answer[0] && retired == node->answer[1] && committed == node->answer[2]) [[likely]]
    return node;
  return find_answer(node, false, done, retired, committed);
}

const Memo::Node* Memo::branch_to(const Node* node, const Node* alternative) {
  branches_.emplace_back(node, alternative);
  return alternative;
}

void Memo::enter_state(uint32_t state, Cycle origin) {
  mode_ = Mode::replaying;
  state_ = state;
  origin_ = origin;
  place_ = table_.nodes() + table_.root_of(state);
  branches_.clear();
}

}  // namespace ciphersim::timing
