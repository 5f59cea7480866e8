// The structures that are built for speed, each against a plain way of giving the same answers.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <set>
#include <vector>

#include "generator.h"
#include "timing/calendar.h"
#include "timing/memory_system.h"
#include "timing/store_queue.h"

namespace ciphersim::timing {
namespace {

// Requests come from a wide span of time, so that hundreds of holds are alive.
TEST(Calendar, GivesTheFirstCycleWithRoomAmongManyHolds) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    Generator random(seed);
    const int capacity = random.between(1, 3), length = random.between(1, 6), span = seed % 2 == 0 ? 20 : 4000;
    Calendar calendar(capacity);
    std::vector<Cycle> starts;
    for (Cycle now = 0; starts.size() < 600; now += random.between(0, 2 * length)) {
      const Cycle earliest = now + random.between(0, span);
      const auto holders = [&](Cycle start) {
        return std::ranges::count_if(starts, [&](Cycle other) { return std::abs(other - start) < length; });
      };
      Cycle expected = earliest;
      while (holders(expected) >= capacity) ++expected;
      calendar.forget_before(now);
      ASSERT_EQ(calendar.first_free(earliest, length), expected) << "seed " << seed;
      calendar.hold(expected, expected + length);
      starts.push_back(expected);
    }
  }
}

TEST(StoreQueue, FindsTheYoungestStoreInFlightToEachByte) {
  constexpr int kInFlight = 30;
  for (unsigned seed = 0; seed < 10; ++seed) {
    Generator random(seed);
    // Addresses 8200 bytes apart share a chain.
    const auto any_address = [&] {
      return static_cast<uint32_t>(random.between(0, 90) + (8200 * random.between(0, 1)));
    };
    StoreQueue queue(kInFlight, kUnlimited);
    std::map<uint32_t, Cycle> writers;  // A store is named by its cycle of dispatch.
    for (Cycle now = 1; now < 1000; ++now) {
      const uint32_t bytes = 1 << random.between(0, 5), address = any_address();
      std::set<Cycle> feeding;
      bool lacks_bytes = false;
      for (uint32_t at = address; at < address + bytes; ++at) {
        const bool is_in_flight = writers.contains(at) && writers[at] + kInFlight > now;
        if (is_in_flight) feeding.insert(writers[at]);
        lacks_bytes |= !is_in_flight;
      }
      const StoreQueue::Overlap overlap = queue.find(address, bytes, now);
      ASSERT_EQ(overlap.retired, feeding.empty() ? 0 : *feeding.rbegin() + kInFlight) << "seed " << seed;
      ASSERT_EQ(overlap.data_ready, feeding.empty() ? 0 : 2000 - *feeding.begin()) << "seed " << seed;
      ASSERT_EQ(overlap.covered, feeding.size() == 1 && !lacks_bytes) << "seed " << seed;

      const uint32_t stored_bytes = 1 << random.between(0, seed % 6), stored = any_address();
      queue.add(stored, stored_bytes, now, now, 2000 - now, now + kInFlight);
      for (uint32_t at = stored; at < stored + stored_bytes; ++at) writers[at] = now;
    }
  }
}

TEST(RecentLines, ChangeNoCycleAndNoCount) {
  int quick_hits = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    Generator random(seed);
    Machine machine = ideal_machine();
    machine.memory.perfect = false;
    machine.memory.prefetcher = static_cast<Prefetcher>(seed % 3);
    machine.memory.latency = 30;
    machine.memory.bus_cycles = 4;
    machine.cache = {.l1i = {128, 2, 32}, .l1d = {512, 2, 64}, .l2 = {1024, 2, 64, 5}};
    machine.tlb = {4, 2, 32 << random.between(0, 3), 7};
    Statistics quick_counts, plain_counts;
    MemorySystem quick(machine, quick_counts), plain(machine, plain_counts);
    for (Cycle now = 0; now < 20'000; now += 10) {
      const uint32_t address = random.between(0, random.between(0, 9) == 0 ? 4000 : 200);
      const uint32_t bytes = 1 << random.between(0, 3);
      const Cycle cycle = now + random.between(0, 40);
      const int kind = random.between(0, 40);
      const bool writes = kind % 3 == 0;
      const auto access = [&](MemorySystem& memory) {
        if (kind == 1) memory.touch(address, bytes);
        if (kind == 2) memory.install(address, bytes);
        if (!writes) return memory.read(address, bytes, cycle);
        return memory.write(address, bytes, memory.translate_data(address, cycle));
      };
      const bool hits = kind > 2 && quick.hits(address, bytes, cycle, writes);
      quick_hits += hits ? 1 : 0;
      ASSERT_EQ(hits ? cycle : access(quick), access(plain)) << "seed " << seed;
    }
    EXPECT_EQ(std::memcmp(&quick_counts, &plain_counts, sizeof(Statistics)), 0) << "seed " << seed;
  }
  EXPECT_GT(quick_hits, 10'000);
}

}  // namespace
}  // namespace ciphersim::timing
