// TLBs, split first-level caches, a unified second and perhaps third level, the memory bus and the
// prefetchers. Caches are write-back, write-allocate and indexed by virtual address. DRAM banks and coherence are left
// out. Every method returns the cycle from which the access proceeds as a first-level hit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "timing/cache.h"
#include "timing/calendar.h"
#include "timing/machine.h"
#include "timing/recent_lines.h"
#include "timing/statistics.h"
#include "timing/stream_prefetcher.h"

namespace ciphersim::timing {

class MemorySystem {
 public:
  MemorySystem(const Machine& machine, Statistics& statistics);

  Cycle fetch(uint64_t address, Cycle cycle) {
    if (shape_.perfect) return cycle;
    reach(cycle);
    cycle = page_of(instruction_tlb_, address, cycle).usable_from(cycle);
    const Cache::Line* line = l1i_.find(address);
    return line != nullptr ? line->usable_from(cycle) : fetch_miss(address, cycle);
  }

  // While this count stays the same, so does the code that can be fetched without a miss.
  [[nodiscard]] uint64_t code_fills() const { return l1i_.fills() + instruction_tlb_.fills(); }
  // Fetch has come this far, so no later request of the thread is earlier.
  void reach(Cycle cycle) { now_ = cycle; }

  // This is the quick way of most accesses. If it says yes, the access is within one line and has been made, and
  // nothing has delayed it. If not, nothing has changed, and the caller goes on with the methods below.
  [[gnu::always_inline]] bool hits(uint64_t address, uint32_t bytes, Cycle cycle, bool writes) {
    const RecentLines::Entry* entry = recent_.find(l1d_.number_of(address), l1d_.number_of(address + bytes - 1));
    if (entry == nullptr || cycle < (writes ? entry->writable : entry->readable)) [[unlikely]]
      return shape_.perfect;
    l1d_.use(entry->line_place);
    data_tlb_.use(entry->page_place);
    return true;
  }

  Cycle translate_data(uint64_t address, Cycle cycle);
  Cycle read(uint64_t address, uint32_t bytes, Cycle cycle);
  // A store that misses waits for a miss register, but not for the line.
  Cycle write(uint64_t address, uint32_t bytes, Cycle cycle);

  // Gives the cycles that a load loses if it crosses a line or a page, those of waiting for earlier such loads
  // included.
  [[gnu::always_inline]] Cycle split_load_cycles(uint64_t address, uint32_t bytes, Cycle issued) {
    return crosses_line(address, bytes) && !shape_.perfect ? split_load(address, bytes, issued) : 0;
  }

  // Gives the cycles in which a store that is split enters the cache, or 0 for any other.
  [[nodiscard]] int split_store_cycles(uint64_t address, uint32_t bytes) const {
    return (address & (commit_bytes_ - 1)) + bytes > commit_bytes_ ? split_store(address, bytes) : 0;
  }

  // Another thread may still make requests from this cycle on, however far fetch has come.
  void expect_requests_from(Cycle cycle) { other_thread_from_ = cycle; }

  // Leaves in the caches and the TLB what a store outside the timed calls would.
  void install(uint64_t address, uint64_t bytes);
  // Does the same for a load.
  void touch(uint64_t address, uint32_t bytes);

 private:
  [[nodiscard]] bool crosses_line(uint64_t address, uint32_t bytes) const {
    return l1d_.number_of(address) != l1d_.number_of(address + bytes - 1);
  }

  [[gnu::always_inline]] const Cache::Line& page_of(Cache& tlb, uint64_t address, Cycle cycle) {
    const Cache::Line* entry = tlb.find(address);
    return entry != nullptr ? *entry : tlb_miss(tlb, address, cycle);
  }

  struct Request {
    Cycle accepted;
    Cycle arrival;
  };

  Cycle read_line(uint64_t address, Cycle cycle);
  Cycle write_line(uint64_t address, Cycle cycle);
  void remember(uint64_t address, const Cache::Line& line, const Cache::Line& page);
  Cache::Line& fill(Cache& cache, Cache::Line& victim, uint64_t address, Cycle requested, Cycle arrival);
  [[nodiscard]] int split_store(uint64_t address, uint32_t bytes) const;
  Cycle split_load(uint64_t address, uint32_t bytes, Cycle issued);
  const Cache::Line& tlb_miss(Cache& tlb, uint64_t address, Cycle cycle);
  Cycle fetch_miss(uint64_t address, Cycle cycle);
  Request first_use(uint64_t address, Cycle cycle, bool writes);
  // Gives the line, and the cycle in which a miss register took the request.
  std::pair<Cache::Line&, Cycle> fill_data(uint64_t address, Cycle cycle);
  Cycle read_l2(uint64_t address, Cycle cycle);
  Cycle fill_l2(uint64_t address, Cycle cycle);
  Cycle read_l3(uint64_t address, Cycle cycle);
  Cycle use_bus(Cycle cycle);

  const MemoryKeys shape_;
  const int l2_cycles_, tlb_miss_cycles_;
  const int l3_cycles_;          // It is 0 where there is no third level.
  const uint32_t commit_bytes_;  // A store that crosses such a block is split.
  Statistics& statistics_;
  Cycle now_ = 0;
  Cycle other_thread_from_ = INT64_MAX;
  Cache l1i_, l1d_, l2_, l3_, instruction_tlb_, data_tlb_;
  RecentLines recent_;
  Calendar miss_registers_, bus_;
  Calendar split_loads_{1};
  StreamPrefetcher streams_{shape_.l2_prefetch_streams, shape_.l2_prefetch_lines};
};

}  // namespace ciphersim::timing
