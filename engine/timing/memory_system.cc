#include "timing/memory_system.h"

#include <bit>
#include <utility>

namespace ciphersim::timing {

namespace {

CacheShape shape_of(const auto& cache) { return {cache.bytes / cache.line_bytes, cache.ways, cache.line_bytes}; }

CacheShape shape_of(const TlbKeys& tlb) { return {tlb.entries, std::min(tlb.ways, tlb.entries), tlb.page_bytes}; }

// Gives the boundaries between aligned blocks that an access crosses.
int crossings(uint64_t address, uint32_t bytes, uint32_t block_bytes) {
  return static_cast<int>(((address & (block_bytes - 1)) + bytes - 1) >> std::countr_zero(block_bytes));
}

constexpr uint32_t kSmallPageBytes = 4096;  // An access is split here even if the pages are larger.

}  // namespace

MemorySystem::MemorySystem(const Machine& machine, Statistics& statistics)
    : shape_(machine.memory),
      l2_cycles_(machine.cache.l2.latency),
      tlb_miss_cycles_(machine.tlb.miss_latency),
      l3_cycles_(machine.cache.l3 ? machine.cache.l3->latency : 0),
      commit_bytes_(shape_.commit_bytes != 0 ? shape_.commit_bytes : machine.cache.l1d.line_bytes),
      statistics_(statistics),
      l1i_(shape_of(machine.cache.l1i)),
      l1d_(shape_of(machine.cache.l1d)),
      l2_(shape_of(machine.cache.l2)),
      l3_(machine.cache.l3 ? shape_of(*machine.cache.l3) : CacheShape{}),
      instruction_tlb_(shape_of(machine.tlb)),
      data_tlb_(shape_of(machine.tlb)),
      miss_registers_(shape_.outstanding_misses),
      bus_(shape_.bus_cycles == 0 ? kUnlimited : 1) {}

Cycle MemorySystem::translate_data(uint64_t address, Cycle cycle) {
  return shape_.perfect ? cycle : page_of(data_tlb_, address, cycle).usable_from(cycle);
}

Cycle MemorySystem::read(uint64_t address, uint32_t bytes, Cycle cycle) {
  if (shape_.perfect) return cycle;
  const Cycle first = read_line(address, cycle);
  return crosses_line(address, bytes) ? later(first, read_line(address + bytes - 1, cycle)) : first;
}

Cycle MemorySystem::write(uint64_t address, uint32_t bytes, Cycle cycle) {
  if (shape_.perfect) return cycle;
  cycle = write_line(address, cycle);
  return crosses_line(address, bytes) ? write_line(address + bytes - 1, cycle) : cycle;
}

inline Cycle MemorySystem::read_line(uint64_t address, Cycle cycle) {
  const Cache::Line& page = page_of(data_tlb_, address, cycle);
  cycle = page.usable_from(cycle);
  const Cache::Line* line = l1d_.find(address);
  if (line == nullptr || line->prefetched) return first_use(address, cycle, false).arrival;
  remember(address, *line, page);
  return line->usable_from(cycle);
}

inline Cycle MemorySystem::write_line(uint64_t address, Cycle cycle) {
  Cache::Line* line = l1d_.find(address);
  if (line == nullptr || line->prefetched) return first_use(address, cycle, true).accepted;
  line->dirty = true;
  if (const Cache::Line* page = data_tlb_.peek(address)) remember(address, *line, *page);
  return cycle;
}

inline void MemorySystem::remember(uint64_t address, const Cache::Line& line, const Cache::Line& page) {
  if (data_tlb_.line_bytes() < l1d_.line_bytes()) return;
  recent_.add(l1d_.number_of(address), {.readable = later(line.arrival, page.arrival),
                                        .writable = line.dirty ? page.arrival : INT64_MAX,
                                        .line_place = l1d_.place_of(line),
                                        .page_place = data_tlb_.place_of(page)});
}

// Every line of the data cache and of its TLB is filled here, so that no recent line outlives either.
inline Cache::Line& MemorySystem::fill(Cache& cache, Cache::Line& victim, uint64_t address, Cycle requested,
                                       Cycle arrival) {
  if (&cache == &l1d_) recent_.forget(~victim.tag);
  if (&cache == &data_tlb_) recent_.forget_all();
  return cache.fill(victim, address, requested, arrival);
}

void MemorySystem::install(uint64_t address, uint64_t bytes) {
  const uint64_t end = address + bytes;
  for (Cache* cache : {&data_tlb_, &l3_, &l2_, &l1d_}) {
    for (uint64_t at = address; at < end; at = (at | (cache->line_bytes() - 1)) + 1) {
      if (cache->find(at) == nullptr) fill(*cache, cache->victim_for(at), at, 0, 0);
      cache->find(at)->dirty = cache == &l1d_;
    }
  }
}

void MemorySystem::touch(uint64_t address, uint32_t bytes) {
  const auto hits = [this](Cache& cache, uint64_t at) {
    if (cache.find(at) != nullptr) return true;
    fill(cache, cache.victim_for(at), at, 0, 0);
    return false;
  };
  for (const uint64_t at : {address, address + bytes - 1}) {
    hits(data_tlb_, at);
    if (!hits(l1d_, at) && !hits(l2_, at)) hits(l3_, at);
  }
}

Cycle MemorySystem::split_load(uint64_t address, uint32_t bytes, Cycle issued) {
  int latency = shape_.split_load_latency, interval = shape_.split_load_interval;
  if (crossings(address, bytes, kSmallPageBytes) != 0) {
    latency = std::max(latency, shape_.page_split_load_latency);
    interval = std::max(interval, shape_.page_split_load_interval);
  }
  if (interval == 0) return latency;
  split_loads_.forget_before(std::min(now_, other_thread_from_));
  const Cycle start = split_loads_.first_free(issued, interval);
  split_loads_.hold(start, start + interval);
  return start - issued + latency;
}

int MemorySystem::split_store(uint64_t address, uint32_t bytes) const {
  const int crossed = crossings(address, bytes, commit_bytes_);
  if (shape_.perfect) return 0;
  const int cycles = shape_.split_store_cycles == 0 ? 0 : shape_.split_store_cycles + crossed - 1;
  return crossings(address, bytes, kSmallPageBytes) == 0 ? cycles : std::max(cycles, shape_.page_split_store_cycles);
}

const Cache::Line& MemorySystem::tlb_miss(Cache& tlb, uint64_t address, Cycle cycle) {
  ++statistics_.tlb_misses;
  return fill(tlb, tlb.victim_for(address), address, cycle, cycle + tlb_miss_cycles_);
}

Cycle MemorySystem::fetch_miss(uint64_t address, Cycle cycle) {
  ++statistics_.l1i_misses;
  const Cycle arrival = read_l2(address, cycle);
  l1i_.fill(l1i_.victim_for(address), address, cycle, arrival);
  return arrival;
}

// Handles a miss, or the first use of a prefetched line. Either one prefetches the next lines.
MemorySystem::Request MemorySystem::first_use(uint64_t address, Cycle cycle, bool writes) {
  Request request{cycle, cycle};
  Cache::Line* line = l1d_.find(address);
  if (line == nullptr) {
    ++statistics_.l1d_misses;
    const auto [filled, accepted] = fill_data(address, cycle);
    line = &filled;
    request.accepted = accepted;
  }
  const bool streams = std::exchange(line->prefetched, false);
  line->dirty = writes;
  request.arrival = line->usable_from(cycle);

  streams_.observe(l2_.number_of(address), [&](uint64_t number) {
    const uint64_t next = number * l2_.line_bytes();
    if (l2_.search(next) == nullptr) fill_l2(next, request.accepted + l2_cycles_);
  });
  const bool prefetches =
      shape_.prefetcher == Prefetcher::next_line ||
      (shape_.prefetcher == Prefetcher::ascending && (streams || l1d_.find(address - l1d_.line_bytes()) != nullptr));
  for (int ahead = 1; prefetches && ahead <= shape_.prefetch_lines; ++ahead) {
    const uint64_t next = address + (ahead * l1d_.line_bytes());
    // Only a stream is followed beyond the next line.
    if (ahead == 2 && !streams) break;
    if (l1d_.find(next) == nullptr) fill_data(next, request.accepted).first.prefetched = true;
  }
  return request;
}

std::pair<Cache::Line&, Cycle> MemorySystem::fill_data(uint64_t address, Cycle cycle) {
  miss_registers_.forget_before(std::min(now_, other_thread_from_));
  const Cycle accepted = miss_registers_.first_free(cycle, l2_cycles_);
  const Cycle arrival = read_l2(address, accepted);
  miss_registers_.hold(accepted, arrival);

  Cache::Line& line = l1d_.victim_for(address);
  if (line.dirty) {
    if (Cache::Line* below = l2_.search(l1d_.address_of(line))) {
      below->dirty = true;
    } else if (l3_cycles_ == 0) {
      use_bus(arrival);
    }
  }
  return {fill(l1d_, line, address, cycle, arrival), accepted};
}

Cycle MemorySystem::read_l2(uint64_t address, Cycle cycle) {
  cycle += l2_cycles_;
  if (const Cache::Line* line = l2_.search(address)) return line->usable_from(cycle);
  ++statistics_.l2_misses;
  return fill_l2(address, cycle);
}

Cycle MemorySystem::fill_l2(uint64_t address, Cycle cycle) {
  const Cycle arrival = read_l3(address, cycle);
  Cache::Line& line = l2_.victim_for(address);
  if (line.dirty && l3_cycles_ == 0) use_bus(cycle);
  l2_.fill(line, address, cycle, arrival);
  return arrival;
}

// The third level is not written back, and its bandwidth is not limited.
Cycle MemorySystem::read_l3(uint64_t address, Cycle cycle) {
  if (l3_cycles_ == 0) return use_bus(cycle) + shape_.latency;
  cycle += l3_cycles_;
  if (const Cache::Line* line = l3_.search(address)) return line->usable_from(cycle);
  const Cycle arrival = use_bus(cycle) + shape_.latency;
  l3_.fill(l3_.victim_for(address), address, cycle, arrival);
  return arrival;
}

Cycle MemorySystem::use_bus(Cycle cycle) {
  bus_.forget_before(std::min(now_, other_thread_from_));
  const Cycle start = bus_.first_free(cycle, shape_.bus_cycles);
  bus_.hold(start, start + shape_.bus_cycles);
  return start;
}

}  // namespace ciphersim::timing
