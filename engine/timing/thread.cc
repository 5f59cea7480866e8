#include "timing/thread.h"

#include <algorithm>

namespace ciphersim::timing {

namespace {
constexpr Cycle kLongAgo = -(Cycle{1} << 60);

// By value: the compiler turns this into a conditional move, where std::max's references often become a branch.
Cycle later(Cycle a, Cycle b) { return a > b ? a : b; }
}  // namespace

Thread::Spacing Thread::spacing(int size, Cycle gap) {
  return size == kUnlimited ? Spacing{1, kLongAgo} : Spacing{static_cast<uint64_t>(size), gap};
}

Thread::Thread(Core& core)
    : core_(core),
      machine_(core.machine),
      fetch_width_(spacing(machine_.core.fetch_width, 1)),
      fetch_queue_(spacing(machine_.core.fetch_queue, 0)),
      dispatch_width_(spacing(machine_.core.dispatch_width, 1)),
      retire_width_(spacing(machine_.core.retire_width, 1)),
      window_(machine_.core.window == kUnlimited ? machine_.core.horizon : machine_.core.window),
      load_store_queue_(std::min<uint64_t>(machine_.core.load_store_queue, window_)),
      predictor_(machine_.branch),
      stores_(static_cast<int>(load_store_queue_)),
      recent_(1 + std::max({fetch_width_.distance, fetch_queue_.distance, dispatch_width_.distance,
                            retire_width_.distance})),
      window_retired_(window_),
      memory_retired_(load_store_queue_) {}

void Thread::begin_call(uint32_t return_address) {
  call_start_ = fetched_ = retired_ + 1;
  predictor_.enter(return_address);
  core_.statistics = {};
}

void Thread::step(const Block& block, const uint32_t* record, uint32_t next) {
  if (block.id >= bound_.size()) bound_.resize(block.id + 1);
  if (bound_[block.id].empty()) bound_[block.id] = bind(block, core_);
  const std::vector<BoundOp>& ops = bound_[block.id];

  uint64_t entry = entries_;
  Cycle fetched = core_.memory.fetch(block.address, fetched_);
  Cycle dispatched = dispatched_;
  Cycle retired = retired_;
  Cycle done = 0;
  for (const BoundOp& op : ops) {
    if (!op.fused) [[likely]] {
      ++entry;
      fetched = later(fetched, recent_[entry - fetch_width_.distance].fetched + fetch_width_.gap);
      fetched = later(fetched, recent_[entry - fetch_queue_.distance].dispatched + fetch_queue_.gap);
      if (op.new_line != 0) fetched = core_.memory.fetch(op.new_line, fetched);
      dispatched = later(dispatched, fetched + 1);
      dispatched = later(dispatched, recent_[entry - dispatch_width_.distance].dispatched + dispatch_width_.gap);
      dispatched = later(dispatched, window_retired_[entry - window_]);
      retired = later(retired, recent_[entry - retire_width_.distance].retired + retire_width_.gap);
    }
    const Cycle address_ready = later(ready_[op.sources[0]], ready_[op.sources[1]]);
    const Cycle operands_ready = later(address_ready, later(ready_[op.sources[2]], ready_[op.sources[3]]));

    if (op.action == Action::compute) [[likely]] {
      dispatched = core_.issue.enter_scheduler(dispatched);
      done = core_.issue.book(*op.claim, later(operands_ready, dispatched + 1), dispatched) + op.latency_cycles;
      retired = later(retired, done);
    } else if (op.action == Action::rename_only) {
      done = later(operands_ready, dispatched + 1);
      retired = later(retired, done);
    } else {
      const bool queued = op.action >= Action::table_read;
      if (queued) dispatched = later(dispatched, memory_retired_[++memory_entries_ - load_store_queue_]);
      dispatched = core_.issue.enter_scheduler(dispatched);
      const Cycle ready = later(operands_ready, dispatched + 1);
      const uint32_t address = record[op.trace_word];
      if (op.action == Action::load) {
        done = load(op, address, ready, dispatched);
      } else if (op.action == Action::store) {
        const Cycle issued = core_.issue.book(*op.claim, ready, dispatched);
        done = core_.memory.translate_data(address, issued) + op.latency_cycles;
        retired = core_.memory.write(address, op.bytes, later(retired, done));
        stores_.add(address, op.bytes, dispatched, done, retired);
        stores_done_ = later(stores_done_, done);
        if (!machine_.memory.perfect_disambiguation) {
          store_addresses_known_ = later(store_addresses_known_, later(address_ready, dispatched + 1) + 1);
        }
      } else if (op.action == Action::cached_table_read) {
        done = read_table_cache(op, address, core_.issue.book(*op.claim, ready, dispatched));
      } else if (op.action == Action::table_read) {
        done = core_.memory.read(address, op.bytes, core_.issue.book(*op.claim, ready, dispatched)) + op.latency_cycles;
      } else {
        done = core_.issue.book(*op.claim, later(ready, stores_done_), dispatched) + op.latency_cycles;
        if (op.table < core_.table_caches.size()) core_.table_caches[op.table].flush();
      }
      retired = later(retired, done);
      if (queued) memory_retired_[memory_entries_] = retired;
    }

    for (const uint8_t result : op.results) ready_[result] = done;
    recent_[entry] = {fetched, dispatched, retired};
    window_retired_[entry] = retired;
  }
  entries_ = entry;
  fetched_ = fetched;
  dispatched_ = dispatched;
  retired_ = retired;
  core_.statistics.micro_ops += ops.size();
  if (block.branch != Branch::none) follow_branch(block, next, done);
}

[[gnu::always_inline]] inline Cycle Thread::load(const BoundOp& op, uint32_t address, Cycle ready, Cycle dispatched) {
  ready = later(ready, store_addresses_known_);
  if (!stores_.may_overlap(address, op.bytes, dispatched)) [[likely]] {
    return core_.memory.read(address, op.bytes, core_.issue.book(*op.claim, ready, dispatched)) + op.latency_cycles;
  }
  const StoreQueue::Overlap overlap = stores_.find(address, op.bytes, dispatched);
  const bool can_forward = overlap.covered || machine_.memory.partial_forwarding;
  ready = later(ready, can_forward ? overlap.data_ready : overlap.retired);
  const Cycle issued = core_.issue.book(*op.claim, ready, dispatched);
  if (issued > overlap.retired || !can_forward) return core_.memory.read(address, op.bytes, issued) + op.latency_cycles;
  const int forward_cycles = machine_.memory.forward_cycles;
  return later(issued + std::min(op.latency_cycles, forward_cycles), overlap.data_ready + forward_cycles);
}

Cycle Thread::read_table_cache(const BoundOp& op, uint32_t address, Cycle issued) {
  if (machine_.memory.perfect) return issued + op.latency_cycles;
  Cycle& arrival = core_.table_caches[op.table].sector(address, op.table_bytes);
  if (arrival == TableCache::kAbsent) {
    ++core_.statistics.table_cache_misses;
    arrival = core_.memory.read(address, op.bytes, issued) + core_.timing_of("load").latency_cycles;
  }
  return later(issued, arrival) + op.latency_cycles;
}

void Thread::follow_branch(const Block& block, uint32_t next, Cycle resolved) {
  if (block.branch != Branch::conditional || next != block.end_address) {
    taken_count_ = taken_cycle_ == fetched_ ? taken_count_ + 1 : 1;
    taken_cycle_ = fetched_;
    if (taken_count_ >= machine_.core.fetch_blocks) ++fetched_;
  }
  if (!predictor_.predicts(block, next)) {
    ++core_.statistics.branch_mispredictions;
    // The right path is dispatched `penalty_cycles` after the branch completes, and fetched one cycle before that.
    fetched_ = later(fetched_, resolved + machine_.branch.penalty_cycles - 1);
  }
}

}  // namespace ciphersim::timing
