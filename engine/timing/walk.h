// The timing walk: the way of each micro-op through a Pipeline.
#pragma once

#include "timing/load_store_unit.h"
#include "timing/pipeline.h"
#include "timing/port_choice.h"

namespace ciphersim::timing {

template <bool kRecord, bool kDetailed, typename Asked>
void Pipeline::walk(const Visit& visit, Asked& environment) {
  Progress progress = enter<kDetailed>(*visit.block, environment);
  for (const BoundOp& op : visit.block->ops) {
    fetch<kDetailed>(op, progress, environment);
    execute<kRecord, kDetailed>(op, progress, environment);
  }
  leave(visit, progress);
}

template <bool kDetailed, typename Asked>
Pipeline::Progress Pipeline::enter(const ThreadBlock& block, Asked& environment) {
  Cycle fetched = last_.fetched;
  const Resident resident = environment.enter(fetched, kDetailed && front_end_ && front_end_->looks_up());
  if (!resident.lines) fetched = environment.template fetch<kDetailed>(block.address, fetched);
  return {&block,
          resident,
          block.instructions.data(),
          slots_,
          {.fetched = fetched, .dispatched = last_.dispatched, .retired = last_.retired}};
}

// Fetches the micro-op, and applies the rows for dispatch and retirement that need only the slots before it.
template <bool kDetailed, typename Asked>
void Pipeline::fetch(const BoundOp& op, Progress& progress, Asked& environment) {
  Stages& at = progress.at;
  progress.front_end_cycles = 0;
  if (op.fused) [[unlikely]]
    return;
  const int64_t slot = progress.slot = constraints_.next_slot(progress.slot);
  const Stages previous = at;
  wait_for<Stage::fetched, Source::previous>(machine_, previous, op, at);
  constraints_.wait_for_slots<Stage::fetched>(slot, op, at);
  if (!progress.resident.lines && op.new_line != 0) [[unlikely]]
    at.fetched = environment.template fetch<kDetailed>(op.new_line, at.fetched);
  if (kDetailed && op.starts_instruction && front_end_) {
    const Encoded& instruction = *progress.instruction++;
    if (!progress.resident.micro_ops && instruction.piece.starts != 0 &&
        !environment.holds(instruction, &instruction - progress.block->instructions.data())) {
      front_end_->miss(instruction);
    }
    progress.front_end_cycles = front_end_->deliver(instruction, at.fetched) - at.fetched;
    at.fetched += progress.front_end_cycles;
  }
  wait_for<Stage::dispatched, Source::previous>(machine_, previous, op, at);
  wait_for<Stage::dispatched, Source::self>(machine_, at, op, at);
  constraints_.wait_for_slots<Stage::dispatched>(slot, op, at);
  wait_for<Stage::retired, Source::previous>(machine_, previous, op, at);
  constraints_.wait_for_slots<Stage::retired>(slot, op, at);
}

void Pipeline::postpone_fetch(const BoundOp& op, Progress& progress, Cycle cycle) {
  Stages& at = progress.at;
  if (front_end_) front_end_->postpone(cycle - at.fetched);
  at.fetched = cycle;
  wait_for<Stage::dispatched, Source::self>(machine_, at, op, at);
}

template <bool kRecord, bool kDetailed, typename Asked>
void Pipeline::execute(const BoundOp& op, Progress& progress, Asked& environment) {
  Stages& at = progress.at;
  const auto index = [&] { return static_cast<uint32_t>(&op - progress.block->ops.data()); };
  if (kDetailed && !op.fused && !core_.ports.empty()) core_.binder.count(at.dispatched);
  wait_for_operands<kDetailed>(op, at);

  Loaded loaded;
  if (op.action == Action::compute) [[likely]] {
    enter_scheduler<kDetailed>(op, progress);
    issue<kDetailed>(progress);
    at.done = at.issued + op.latency_cycles;
    if (kDetailed && op.slowed_when_full) at.done += PortBinder::full_scheduler_cycles(*progress.claim, at.dispatched);
    if (kDetailed && op.divides) [[unlikely]]
      at.done += environment.divide(op, index(), at.dispatched, at.issued);
  } else if (op.action == Action::rename_only) {
    wait_for<Stage::ready, Source::self>(machine_, at, op, at);
    at.issued = at.ready;
    at.done = at.issued + op.latency_cycles;
    progress.claim = nullptr;
  } else {
    loaded = access_memory<kDetailed>(op, index(), progress, environment);
  }
  wait_for<Stage::retired, Source::self>(machine_, at, op, at);

  if constexpr (kRecord) {
    Timeline::Entry& added =
        timeline_->add(progress.block->origins[index()], op, environment.address_of(op), at, domain_);
    added.claim = progress.claim;
    added.supply = loaded.supply;
    added.split_cycles = loaded.split_cycles;
    added.mispredicted = loaded.misordered;
    added.front_end_cycles = static_cast<int32_t>(progress.front_end_cycles);
    if (front_end_) added.front_end = front_end_->source();
  }
  for (const uint8_t result : op.results) ready_[result] = at.done;
  if constexpr (kDetailed) {
    // An eliminated move leaves the value where it was.
    domain_[op.results[0]] = op.action == Action::rename_only ? domain_[op.sources[0]] : op.domain;
  }
  constraints_.leave_slot(progress.slot, at);
  // The next micro-op starts from `at`, so this delays its fetch.
  if (kDetailed && loaded.misordered) [[unlikely]]
    wait_for<Stage::fetched, Source::misordered_load>(machine_, at, op, at);
}

void Pipeline::leave(const Visit& visit, const Progress& progress) {
  slots_ = progress.slot;
  last_.fetched = progress.at.fetched;
  last_.dispatched = progress.at.dispatched;
  last_.retired = progress.at.retired;
  if (visit.block->branch != Branch::none) follow_branch(visit, progress.at.done);
}

template <bool kDetailed>
void Pipeline::wait_for_operands(const BoundOp& op, Stages& at) const {
  const auto [first, second, third, fourth] = op.sources;
  const Cycle last = later(later(ready_[first], ready_[second]), later(ready_[third], ready_[fourth]));
  at.ready = 0;
  wait_for<Stage::ready, Source::operand>(machine_, {.done = last}, op, at);
  if (!kDetailed || op.domain == Domain::none) return;
  const auto bit = [this](uint8_t source) { return static_cast<unsigned>(domain_[source]); };
  static_assert((static_cast<unsigned>(Domain::integer) & static_cast<unsigned>(Domain::floating_point)) == 0);
  if (((bit(first) | bit(second) | bit(third) | bit(fourth)) & ~static_cast<unsigned>(op.domain)) == 0) [[likely]]
    return;
  for (const uint8_t source : op.sources) {
    if (!crosses_domains(domain_[source], op)) continue;
    wait_for<Stage::ready, Source::operand_across_domains>(machine_, {.done = ready_[source]}, op, at);
  }
}

template <bool kDetailed>
void Pipeline::enter_scheduler(const BoundOp& op, Progress& progress) {
  Stages& at = progress.at;
  // Only the issue table knows which micro-op is the next to leave a scheduler, so it applies that row.
  at.dispatched = core_.issue.enter_scheduler(at.dispatched);
  progress.claim = op.claim;
  if (kDetailed && !op.claim->choices.empty()) progress.claim = &core_.binder.bind(*op.claim, at.dispatched);
  wait_for<Stage::ready, Source::self>(machine_, at, op, at);
}

template <bool kDetailed>
void Pipeline::issue(Progress& progress) {
  Stages& at = progress.at;
  if (kDetailed && progress.claim->is_on_port) [[likely]] {
    const int deferred = core_.issue.deferred_conflict(*progress.claim);
    at.issued = core_.issue.book_port(*progress.claim, at.ready + deferred, at.dispatched);
  } else if (kDetailed && !progress.claim->choices.empty()) {
    const auto [cycle, port] = core_.issue.book_any(*progress.claim, at.ready, at.dispatched);
    at.issued = cycle;
    progress.claim = port;
  } else {
    const int deferred = kDetailed ? core_.issue.deferred_conflict(*progress.claim) : 0;
    at.issued = core_.issue.book(*progress.claim, at.ready + deferred, at.dispatched);
  }
  if (kDetailed && progress.claim->has_sequel) core_.issue.book_sequel(*progress.claim, at.issued, at.dispatched);
}

template <bool kDetailed, typename Asked>
Loaded Pipeline::access_memory(const BoundOp& op, uint32_t index, Progress& progress, Asked& environment) {
  Stages& at = progress.at;
  constraints_.enter_queues(op, at);
  enter_scheduler<kDetailed>(op, progress);
  Loaded loaded;
  if (op.action == Action::store) {
    issue<kDetailed>(progress);
    const Stages address_operand{.done = later(ready_[op.sources[0]], ready_[op.sources[1]])};
    at.addressed = 0;
    wait_for<Stage::addressed, Source::address_operand>(machine_, address_operand, op, at);
    wait_for<Stage::addressed, Source::self>(machine_, at, op, at);
    at.retired =
        later(at.retired, at.dispatched);  // This changes no result, and makes equal questions of equal states.
    environment.template store<kDetailed>(op, index, at);
  } else {
    const Feed feed = environment.template feed<kDetailed>(op, index, at.dispatched, at.ready);
    at.ready = feed.ready;
    issue<kDetailed>(progress);
    loaded = environment.template read<kDetailed>(op, index, feed, at.issued);
    at.done = loaded.done;
  }
  wait_for<Stage::retired, Source::self>(machine_, at, op, at);
  constraints_.leave_queues(op, at);
  return loaded;
}

void Pipeline::follow_branch(const Visit& visit, Cycle resolved) {
  const ThreadBlock& block = *visit.block;
  const BoundOp& op = block.ops.back();
  const bool taken = block.branch != Branch::conditional || visit.next != block.end_address;
  const Stages branch{.fetched = last_.fetched, .done = resolved};
  if (taken) {
    taken_count_ = taken_cycle_ == branch.fetched ? taken_count_ + 1 : 1;
    taken_cycle_ = branch.fetched;
    if (taken_count_ >= machine_.core.fetch_blocks) {
      wait_for<Stage::fetched, Source::last_taken_branch>(machine_, branch, op, last_);
      if (timeline_ != nullptr) timeline_->entries.back().ends_fetch = true;
    }
  }
  if (visit.mispredicted) {
    wait_for<Stage::fetched, Source::mispredicted_branch>(machine_, branch, op, last_);
    if (timeline_ != nullptr) timeline_->entries.back().mispredicted = true;
  }
  if (!front_end_) return;
  if (taken || visit.mispredicted) {
    front_end_->redirect(block.end_address, visit.next, last_.fetched, visit.mispredicted);
  } else {
    front_end_->fall_through(block.end_address);
  }
}

}  // namespace ciphersim::timing
