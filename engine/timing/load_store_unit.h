// What becomes of one thread's accesses to data: the stores in flight, what the core has learnt of each load, and the
// way to the caches. The pipeline says when an access is dispatched and issued, and never sees its address.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "timing/binding.h"
#include "timing/constraint_walk.h"
#include "timing/core.h"
#include "timing/load_predictor.h"
#include "timing/page_aliases.h"
#include "timing/store_queue.h"
#include "timing/timeline.h"

namespace ciphersim::timing {

// This says how earlier stores bear on a read: a load, a table's look-up or a table's sync.
struct Feed {
  Cycle ready = 0;  // The read can issue from this cycle.
  Cycle dispatched = 0;
  Cycle operands_ready = 0;
  bool is_near_store = false;  // A store in flight may have its bytes, or their offset in another page.
};

struct Loaded {
  Cycle done = 0;
  bool misordered = false;  // It passed a store to its bytes, so what follows it is fetched again.
  Supply supply = Supply::cache;
  int32_t split_cycles = 0;
};

// kDetailed is as in Pipeline.
class LoadStoreUnit {
 public:
  // `space` is added to its addresses, to keep them apart from another thread's in the caches.
  LoadStoreUnit(Core& core, uint64_t space)
      : core_(core),
        machine_(core.machine),
        space_(space),
        stores_(most_stores_in_flight(machine_), machine_.memory.renamed_stores) {}

  template <bool kDetailed>
  [[nodiscard]] uint64_t in_space(uint32_t address) const {
    return kDetailed ? space_ | address : address;
  }

  // A read has two steps, between which it is given its cycle of issue. The first changes nothing that lasts.
  template <bool kDetailed>
  [[nodiscard, gnu::always_inline]] inline Feed feed(const BoundOp& op, const LoadPredictor& predictor,
                                                     uint32_t address, Cycle dispatched, Cycle operands_ready);
  template <bool kDetailed>
  [[gnu::always_inline]] inline Loaded read(const BoundOp& op, LoadPredictor& predictor, uint32_t address,
                                            const Feed& feed, Cycle issued);

  // Does both steps for a load that is near no store and hits in the cache, if it becomes ready in `ready`. Otherwise
  // it says no, and has changed nothing.
  template <bool kDetailed>
  [[gnu::always_inline]] inline bool load_plainly(LoadPredictor& predictor, uint32_t address, uint32_t bytes,
                                                  Cycle operands_ready, const Stages& at);

  // Given when a store is dispatched, addressed and issued, and the earliest that it may retire, this sets when it is
  // done, retired and committed.
  template <bool kDetailed>
  [[gnu::always_inline]] inline void store(const BoundOp& op, uint32_t address, Stages& at);

  // All stores so far are in the cache by this cycle.
  [[nodiscard]] Cycle committed() const { return committed_; }

 private:
  static constexpr uint32_t kBlockBytes = 64, kPageBytes = 4096;

  // This is what `feed` found for a load that is near a store.
  struct Nearby {
    StoreQueue::Overlap overlap{};
    Cycle address_ready = 0;
    Cycle forwards_until = kLongAgo;
  };

  static int most_stores_in_flight(const Machine& machine) {
    return std::min(std::max(machine.core.load_store_queue, machine.core.store_queue), machine.window_entries());
  }

  template <bool kDetailed>
  [[nodiscard]] bool predicts() const {
    return kDetailed && machine_.memory.disambiguation == Disambiguation::predicted;
  }
  template <bool kDetailed>
  [[nodiscard]] bool waits_for_addresses(const LoadPredictor& predictor) const {
    return !predicts<kDetailed>() || predictor.waits_for_addresses();
  }
  template <bool kDetailed>
  [[nodiscard, gnu::always_inline]] Cycle address_ready(const LoadPredictor& predictor, Cycle operands_ready) const {
    Stages at{.ready = operands_ready};
    if (waits_for_addresses<kDetailed>(predictor)) {
      wait_for<Stage::ready, Source::unaddressed_store>(machine_, {.addressed = stores_addressed_}, BoundOp{}, at);
    }
    return at.ready;
  }
  [[gnu::always_inline]] bool is_near_store(uint32_t address, uint32_t bytes, Cycle dispatched) {
    return committed_near(address) > dispatched || (address % kBlockBytes) + bytes > kBlockBytes;
  }
  Cycle& committed_near(uint32_t address) { return committed_near_[address % kPageBytes / kBlockBytes]; }
  [[gnu::always_inline]] inline Cycle feed_from_stores(const BoundOp& op, uint32_t address, Cycle dispatched,
                                                       Cycle address_ready);
  template <bool kDetailed>
  [[gnu::always_inline]] inline Loaded load_near_store(const BoundOp& op, LoadPredictor& predictor, uint32_t address,
                                                       const Feed& feed, Cycle issued);
  template <bool kDetailed>
  [[gnu::always_inline]] inline Loaded load_from_cache(const BoundOp& op, uint32_t address, Cycle issued);
  [[gnu::always_inline]] inline Cycle commit(const BoundOp& op, uint32_t address, Cycle retired);
  inline Cycle read_table_cache(const BoundOp& op, uint64_t address, Cycle issued);

  Core& core_;
  const Machine& machine_;
  const uint64_t space_;
  StoreQueue stores_;
  int64_t renamable_loads_ = 0;
  // By these cycles, all stores so far have their addresses, are done, and are in the cache.
  Cycle stores_addressed_ = 0;
  Cycle stores_done_ = 0;
  Cycle committed_ = 0;
  uint32_t committed_block_ = 0;  // The last store went to this block of `memory.commit_bytes`.
  Nearby nearby_;
  // For each block of a page, the stores to that block of any page are in the cache by this cycle. It spares most loads
  // both the store queue and the aliases.
  std::array<Cycle, kPageBytes / kBlockBytes> committed_near_{};
  PageAliases aliases_;
};

template <bool kDetailed>
Feed LoadStoreUnit::feed(const BoundOp& op, const LoadPredictor& predictor, uint32_t address, Cycle dispatched,
                         Cycle operands_ready) {
  Feed feed{.dispatched = dispatched, .operands_ready = operands_ready};
  Stages at{.ready = operands_ready};
  if (op.action == Action::load) [[likely]] {
    at.ready = address_ready<kDetailed>(predictor, operands_ready);
    feed.is_near_store = is_near_store(address, op.bytes, dispatched);
    if (feed.is_near_store) at.ready = feed_from_stores(op, address, dispatched, at.ready);
  } else if (op.action == Action::table_sync) {
    wait_for<Stage::ready, Source::feeding_store>(machine_, {.done = stores_done_}, op, at);
  }
  feed.ready = at.ready;
  return feed;
}

template <bool kDetailed>
bool LoadStoreUnit::load_plainly(LoadPredictor& predictor, uint32_t address, uint32_t bytes, Cycle operands_ready,
                                 const Stages& at) {
  if (address_ready<kDetailed>(predictor, operands_ready) != at.ready || is_near_store(address, bytes, at.dispatched) ||
      !core_.memory.hits(in_space<kDetailed>(address), bytes, at.issued, false)) [[unlikely]]
    return false;
  if constexpr (kDetailed) predictor.learn(false, false, 0);
  return true;
}

Cycle LoadStoreUnit::feed_from_stores(const BoundOp& op, uint32_t address, Cycle dispatched, Cycle address_ready) {
  nearby_ = {.overlap = stores_.find(address, op.bytes, dispatched), .address_ready = address_ready};
  const Stages store{.done = nearby_.overlap.data_ready, .committed = nearby_.overlap.retired};
  Stages at{.ready = address_ready};
  wait_for<Stage::ready, Source::feeding_store>(machine_, store, op, at);
  if (nearby_.overlap.covered || machine_.memory.partial_forwarding) {
    nearby_.forwards_until = store.committed;
  } else {
    wait_for<Stage::ready, Source::blocking_store>(machine_, store, op, at);
  }
  return at.ready;
}

template <bool kDetailed>
Loaded LoadStoreUnit::read(const BoundOp& op, LoadPredictor& predictor, uint32_t address, const Feed& feed,
                           Cycle issued) {
  if (feed.is_near_store) return load_near_store<kDetailed>(op, predictor, address, feed, issued);
  if (op.action == Action::load) [[likely]] {
    if constexpr (kDetailed) predictor.learn(false, false, 0);
    return load_from_cache<kDetailed>(op, address, issued);
  }
  if (op.action == Action::cached_table_read) return {read_table_cache(op, in_space<kDetailed>(address), issued)};
  if (op.action == Action::table_read) {
    const uint64_t place = in_space<kDetailed>(address);
    return {(core_.memory.hits(place, op.bytes, issued, false) ? issued : core_.memory.read(place, op.bytes, issued)) +
            op.latency_cycles};
  }
  if (op.table < core_.table_caches.size()) core_.table_caches[op.table].flush();
  return {issued + op.latency_cycles};
}

template <bool kDetailed>
Loaded LoadStoreUnit::load_from_cache(const BoundOp& op, uint32_t address, Cycle issued) {
  if (core_.memory.hits(in_space<kDetailed>(address), op.bytes, issued, false)) [[likely]]
    return {issued + op.latency_cycles};
  Loaded loaded{.done = core_.memory.read(in_space<kDetailed>(address), op.bytes, issued) + op.latency_cycles};
  if constexpr (kDetailed) {
    loaded.split_cycles = static_cast<int32_t>(core_.memory.split_load_cycles(address, op.bytes, issued));
    loaded.done += loaded.split_cycles;
  }
  return loaded;
}

template <bool kDetailed>
Loaded LoadStoreUnit::load_near_store(const BoundOp& op, LoadPredictor& predictor, uint32_t address, const Feed& feed,
                                      Cycle issued) {
  const MemoryKeys& memory = machine_.memory;
  const StoreQueue::Overlap& overlap = nearby_.overlap;
  Stages at{.dispatched = feed.dispatched, .ready = feed.ready, .issued = issued};
  const bool collides = overlap.address_known > feed.operands_ready + 1;
  const bool misordered = collides && !waits_for_addresses<kDetailed>(predictor);
  if constexpr (kDetailed) {
    const bool renamed =
        overlap.renamable && op.renames && predictor.expects_store(++renamable_loads_, memory.renamed_loads);
    predictor.learn(collides && !renamed, overlap.renamable, memory.store_wait_executions);
    if (renamed) {
      wait_for<Stage::done, Source::renamed_store>(machine_, {.issued = overlap.data_ready - 1}, op, at);
      wait_for<Stage::done, Source::renamed_load>(machine_, at, op, at);
      return {.done = at.done, .supply = Supply::renamed};
    }
  }
  if (issued > nearby_.forwards_until) {
    Loaded loaded = load_from_cache<kDetailed>(op, address, issued);
    loaded.misordered = misordered;
    if (kDetailed && memory.page_alias_latency != 0 && aliases_.has_alias(address, op.bytes, issued)) {
      loaded.done += memory.page_alias_latency;
      loaded.supply = Supply::aliased;
    }
    return loaded;
  }
  const int forward_cycles = forwarding_cycles(machine_, op);
  at.done = issued + std::min<int>(op.latency_cycles, forward_cycles);
  wait_for<Stage::done, Source::forwarded_store>(machine_, {.done = overlap.data_ready}, op, at);
  // On a real core, a load whose own address comes last still takes its whole latency.
  if (machine_.has_ports) at.done = later(at.done, nearby_.address_ready + (issued - feed.ready) + op.latency_cycles);
  Loaded loaded{.misordered = misordered, .supply = Supply::forwarded};
  if (predicts<kDetailed>() && memory.replay_latency != 0 && overlap.address_known > feed.operands_ready) {
    const Cycle replayed = overlap.address_known + forward_cycles + memory.replay_latency;
    if (replayed > at.done) loaded.supply = Supply::replayed;
    at.done = later(at.done, replayed);
  }
  loaded.done = at.done;
  return loaded;
}

template <bool kDetailed>
void LoadStoreUnit::store(const BoundOp& op, uint32_t address, Stages& at) {
  const uint64_t place = in_space<kDetailed>(address);
  const bool hits = core_.memory.hits(place, op.bytes, at.issued, true);
  at.done = (hits ? at.issued : core_.memory.translate_data(place, at.issued)) + op.latency_cycles;
  wait_for<Stage::retired, Source::self>(machine_, at, op, at);
  if (!hits) at.retired = core_.memory.write(place, op.bytes, at.retired);
  at.committed = kDetailed ? commit(op, address, at.retired) : at.retired;
  stores_.add(address, op.bytes, at.dispatched, at.addressed, at.done, at.committed);
  for (uint32_t offset = 0; offset < op.bytes; offset += kBlockBytes) committed_near(address + offset) = at.committed;
  committed_near(address + op.bytes - 1) = at.committed;
  stores_done_ = later(stores_done_, at.done);
  if (machine_.memory.disambiguation != Disambiguation::perfect) {
    stores_addressed_ = later(stores_addressed_, at.addressed);
  }
}

Cycle LoadStoreUnit::commit(const BoundOp& op, uint32_t address, Cycle retired) {
  const uint32_t block = address & -machine_.memory.commit_bytes;
  const Stages previous{.committed = committed_};
  Stages at{.retired = retired};
  wait_for<Stage::committed, Source::self>(machine_, at, op, at);
  wait_for<Stage::committed, Source::previous_store>(machine_, previous, op, at);
  if (block != committed_block_) wait_for<Stage::committed, Source::previous_store_apart>(machine_, previous, op, at);
  at.committed = later(at.committed, committed_ + core_.memory.split_store_cycles(address, op.bytes));
  committed_block_ = block;
  committed_ = at.committed;
  if (machine_.memory.page_alias_latency != 0) aliases_.add(address, op.bytes, committed_);
  return committed_;
}

Cycle LoadStoreUnit::read_table_cache(const BoundOp& op, uint64_t address, Cycle issued) {
  if (machine_.memory.perfect) return issued + op.latency_cycles;
  Cycle& arrival = core_.table_caches[op.table].sector(address, op.table_bytes);
  if (arrival == TableCache::kAbsent) {
    ++core_.statistics.table_cache_misses;
    arrival = core_.memory.read(address, op.bytes, issued) + core_.timing_of("load").latency;
  }
  return later(issued, arrival) + op.latency_cycles;
}

}  // namespace ciphersim::timing
