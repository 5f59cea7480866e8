// All that the pipeline carries from one block to the next, for memoisation.
//
// Each function starts by naming every member of its class, so that a new member stops the build here until it is
// listed. Transfer it, unless it is constant or changes no result. The names that are left unused are such members.
// State that depends on addresses or values belongs in Environment instead, which needs no snapshot.
#include <algorithm>
#include <stdexcept>

#include "timing/partial_registers.h"
#include "timing/pipeline.h"
#include "timing/snapshot.h"

namespace ciphersim::timing {

namespace {

int longest_operand_delay(const Machine& machine) {
  int longest = 0;
  for (const Constraint& row : kConstraints) {
    const bool reads_register = row.source == Source::operand || row.source == Source::operand_across_domains ||
                                row.source == Source::address_operand;
    if (reads_register) longest = std::max(longest, row.delay(machine, BoundOp{}));
  }
  return longest;
}

}  // namespace

void Pipeline::transfer(Snapshot& snapshot) {
  auto& [core, machine, constraints, front_end, timeline, ready, domain, slots, last, taken_cycle, taken_count] = *this;
  snapshot.cycle(last.fetched);
  snapshot.cycle(last.retired);
  snapshot.cycle(last.dispatched, snapshot.origin() - longest_merge_cycles(machine.core));
  // No later micro-op reaches a stage before these cycles. After a misprediction, that leaves little of the past.
  Stages earliest;
  for (const Stage stage : kStages) earliest[stage] = snapshot.origin();
  earliest.fetched = last.fetched;
  earliest.retired = later(earliest.retired, last.retired);

  const Cycle long_ready = earliest.ready - longest_operand_delay(machine);
  for (Cycle& cycle : ready) cycle = later(cycle, long_ready);
  snapshot.sparse(ready, long_ready);
  snapshot.sparse(domain);
  snapshot.cycle(taken_cycle, earliest.fetched - 1);
  if (taken_cycle < earliest.fetched) taken_count = 0;
  snapshot.values(taken_count);
  constraints.transfer(snapshot, slots, earliest);
  if (front_end) front_end->transfer(snapshot, earliest.fetched);
  core.transfer(snapshot, earliest.dispatched);
}

// Histories are transferred by age, so it does not matter how many slots or entries there have been.
void ConstraintWalk::transfer(Snapshot& snapshot, int64_t slot, const Stages& earliest) {
  auto& [machine, chunks, earlier_slots, slots, queues, entries, distances] = *this;
  for (size_t at = 0; at < kRows; ++at) {
    const Constraint& row = kConstraints[at];
    if (row.source == Source::earlier_in_queue) {
      snapshot.history(queues[at], entries[at], distances[at], earliest[row.stage]);
    }
    if (row.source != Source::earlier_slot || first_slot_row(row.after) != at) continue;
    int64_t count = 0;
    Cycle floor = earliest.retired;
    for (size_t other = at; other < kRows; ++other) {
      const Constraint& reader = kConstraints[other];
      if (reader.source != row.source || reader.after != row.after || distances[other] == kUnlimited) continue;
      count = std::max(count, distances[other]);
      floor = std::min(floor, earliest[reader.stage] - reader.delay(machine, BoundOp{}));
    }
    snapshot.history(chunks[at], slot, count, floor);
  }
}

void FrontEnd::transfer(Snapshot& snapshot, Cycle earliest) {
  auto& [shape, source, cycle, used, decoders_used, microcode_cycle, predecode_cycle, predecode_chunk, predecoded,
         instructions, decoded, since_branch, loop_site] = *this;
  since_branch = std::min(since_branch, int64_t{shape.loop_buffer} + 1);
  snapshot.values(source, used, decoders_used, since_branch, loop_site);
  snapshot.cycle(cycle);
  snapshot.cycle(microcode_cycle, cycle - 1);
  earliest = std::min(earliest, cycle);
  // Every way back to the decoders starts the predecoder afresh.
  if (source == Source::decoders) {
    snapshot.values(predecode_chunk, predecoded);
    snapshot.cycle(predecode_cycle);
    earliest = std::min(earliest, predecode_cycle);
  }
  snapshot.history(decoded, instructions, decoded.size(), earliest);
}

// The caches and the divider are reached only through Environment.
void Core::transfer(Snapshot& snapshot, Cycle dispatch) {
  auto& [description, port_names, counts, issue_table, port_binder, caches, division, tables, pools, claims,
         other_claims] = *this;
  issue_table.transfer(snapshot, dispatch);
  if (!port_names.empty()) port_binder.transfer(snapshot, dispatch);
}

void IssueTable::transfer(Snapshot& snapshot, Cycle dispatch) {
  auto& [issue_width, scheduler, ports, is_port, waiting, waiting_by_port, deferred_conflicts, closed_until, stride,
         mask, begin, end, booked_until, rows, busy] = *this;
  // A claim's range of full cycles only shortens searches, and stays true since bookings are never taken back.
  [[maybe_unused]] const auto& [shared, own, busy_cycles, free, full_from, full_until, choices, choice_ports,
                                round_robin, alternates, uncounted, result_after, result_cycles, waits_for_results,
                                later_part, later_parts, is_later_part, closes_for, while_closed, has_sequel,
                                is_on_port, binding, scheduler_of_port] = Claim{};
  if (snapshot.is_restoring()) {
    release_through(booked_until + kWordCycles);
  } else {
    // Only port binding can tell whether the row of `dispatch` has been released.
    release_through(ports == 0 ? dispatch : dispatch - 1);
    const auto is_empty = [this](Cycle at) { return std::count(row(at), row(at) + stride_, 0) == stride_; };
    booked_until = std::max(booked_until, begin);
    while (booked_until > begin && is_empty(booked_until - 1)) --booked_until;
  }
  // The ring never shrinks, so no state with a smaller one comes again. Rows may have grown wider since.
  Cycle saved_mask = mask, saved_stride = stride;
  snapshot.values(waiting, saved_mask, saved_stride);
  if (saved_mask != mask) throw std::logic_error("a remembered state has an issue table of another size");
  snapshot.cycle(begin);
  snapshot.cycle(booked_until);
  snapshot.cycle(closed_until, dispatch);
  end = begin + mask + 1;
  snapshot.sparse(waiting_by_port);
  snapshot.sparse(deferred_conflicts);
  const size_t cells = (booked_until - begin) * saved_stride;
  if (saved_stride == stride) {
    const size_t first = (begin & mask) * stride, size = rows.size();
    int* const data = rows.data();
    snapshot.sparse(cells, [=](size_t at) -> int& { return data[first + at < size ? first + at : first + at - size]; });
  } else {
    snapshot.sparse(cells, [&](Cycle at) -> int& { return row(begin_ + (at / saved_stride))[at % saved_stride]; });
  }
  if (snapshot.is_restoring()) mark_all_busy();
}

void PortBinder::transfer(Snapshot& snapshot, Cycle dispatch) {
  auto& [rule, schedulers, scheduler_of, issue, counted_sets, counted_groups, turns, spreads, cycle, slot, waited,
         bound, assigned, last_assignment, assignments, turn, last_in_parts] = *this;
  for (auto& [pools, pool_count, entries, full_cycles, own_rule, full_in] : schedulers)
    snapshot.cycle(full_in, dispatch - 1);
  snapshot.cycle(cycle, dispatch - 1);
  if (cycle < dispatch) {  // The next micro-op begins a cycle.
    slot = -1;
    waited = bound = {};
  }
  snapshot.values(slot, turn, last_in_parts);
  snapshot.sparse(waited);
  snapshot.sparse(bound);
  reduce_counts();
  snapshot.sparse(assigned);
  snapshot.sparse(last_assignment);
}

}  // namespace ciphersim::timing
