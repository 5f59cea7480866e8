// The lines of the data cache that were used of late, each with its entry of the TLB. One look here tells that an
// access hits in both. It changes no result.
#pragma once

#include <array>
#include <cstdint>

#include "timing/machine.h"

namespace ciphersim::timing {

class RecentLines {
 public:
  struct Entry {
    uint64_t key = 0;
    Cycle readable = 0;  // A load is not delayed from this cycle on.
    Cycle writable = 0;  // The same holds for a store, but never while the line is clean.
    uint32_t line_place = 0;
    uint32_t page_place = 0;
  };

  // Gives the entry for an access that has its first and last bytes in these lines, or null unless they are the same.
  [[nodiscard, gnu::always_inline]] const Entry* find(uint32_t first, uint32_t last) const {
    // Lines that are so close never share an entry, so the key of the last is there only if it is the first.
    const Entry& entry = entries_[index_of(first)];
    return entry.key == generation_ + last ? &entry : nullptr;
  }

  void add(uint32_t number, Entry entry) {
    entry.key = generation_ + number;
    entries_[index_of(number)] = entry;
  }
  void forget(uint32_t number) { entries_[index_of(number)].key = 0; }
  void forget_all() { generation_ += kGenerationStep; }

 private:
  static constexpr int kIndexBits = 10;
  static constexpr uint64_t kGenerationStep = uint64_t{1} << 29;  // No line has so high a number.

  static uint32_t index_of(uint32_t number) { return (number * 0x9E3779B1) >> (32 - kIndexBits); }

  uint64_t generation_ = kGenerationStep;
  std::array<Entry, 1 << kIndexBits> entries_{};
};

}  // namespace ciphersim::timing
