// The tags of a set-associative cache or TLB with least-recently-used replacement.
// Lines are replaced in program order; each knows the cycle in which its data arrives.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "timing/machine.h"
#include "timing/ring.h"

namespace ciphersim::timing {

struct CacheShape {
  int lines = 1;
  int ways = 1;
  int line_bytes = 4096;
};

class Cache {
 public:
  struct Line {
    uint32_t tag = 0;  // This is the complement of its number, so that a line of zero bytes is empty.
    bool dirty = false;
    bool prefetched = false;  // It was prefetched, and has not been used yet.
    Cycle requested = 0;
    Cycle arrival = 0;

    // A younger access that comes before the one that missed would have made the request itself.
    [[nodiscard]] Cycle usable_from(Cycle cycle) const {
      if (cycle >= arrival) [[likely]]
        return cycle;
      return arrival - std::max(requested - cycle, Cycle{0});
    }
  };

  explicit Cache(const CacheShape& shape)
      : shift_(std::countr_zero(static_cast<unsigned>(shape.line_bytes))),
        sets_(shape.lines / shape.ways),
        ways_(shape.ways),
        lines_(shape.lines),
        tags_(shape.lines),
        last_uses_(shape.lines) {}

  [[nodiscard]] uint32_t line_bytes() const { return uint32_t{1} << shift_; }
  [[nodiscard]] uint32_t number_of(uint64_t address) const { return static_cast<uint32_t>(address >> shift_); }
  [[nodiscard]] uint64_t address_of(const Line& line) const { return uint64_t{~line.tag} << shift_; }

  // Counts the lines that have been filled. While it stays the same, so does what the cache holds.
  [[nodiscard]] uint64_t fills() const { return fills_; }

  // Gives the line that holds `address`, and makes it the most recently used. It gives null for a miss.
  [[gnu::always_inline]] Line* find(uint64_t address) {
    const uint32_t number = number_of(address);
    const uint32_t place = hints_[hint_of(number)];
    if (lines_.data()[place].tag != ~number) [[unlikely]]
      return search(address);
    return use(place);
  }

  // Gives that line if it is where it was last found, and changes nothing.
  [[nodiscard]] const Line* peek(uint64_t address) const {
    const Line& line = lines_.data()[hints_[hint_of(number_of(address))]];
    return line.tag == ~number_of(address) ? &line : nullptr;
  }

  // Does the same as `find`, and is quicker where the line is unlikely to have been used of late.
  [[gnu::noinline]] Line* search(uint64_t address) {
    const uint32_t number = number_of(address);
    const uint32_t* const set = tags_.data() + first_way_of(number);
    const uint32_t* const found = std::find(set, set + ways_, ~number);
    if (found == set + ways_) return nullptr;
    return use(hints_[hint_of(number)] = static_cast<uint32_t>(found - tags_.data()));
  }

  [[nodiscard]] uint32_t place_of(const Line& line) const { return static_cast<uint32_t>(&line - lines_.data()); }
  // Makes the line at this place the most recently used.
  Line* use(uint32_t place) {
    last_uses_.data()[place] = ++uses_;
    return lines_.data() + place;
  }

  Line& victim_for(uint64_t address) {
    const uint32_t first = first_way_of(number_of(address));
    const uint64_t* const last_uses = last_uses_.data() + first;
    // The way is kept below the time, so that the least is found without branches.
    uint64_t least = UINT64_MAX;
    for (uint32_t way = 0; way < ways_; ++way) least = std::min(least, (last_uses[way] << way_bits_) | way);
    return lines_.data()[first + (least & ((uint64_t{1} << way_bits_) - 1))];
  }

  Line& fill(Line& line, uint64_t address, Cycle requested, Cycle arrival) {
    const uint32_t number = number_of(address);
    const uint32_t place = place_of(line);
    ++fills_;
    tags_[place] = ~number;
    hints_[hint_of(number)] = place;
    return *use(place) = {.tag = ~number, .requested = requested, .arrival = arrival};
  }

 private:
  static constexpr int kHintBits = 11;

  static uint32_t hint_of(uint32_t number) { return (number * 0x9E3779B1) >> (32 - kHintBits); }
  [[nodiscard]] uint32_t first_way_of(uint32_t number) const {
    return ((sets_ & (sets_ - 1)) == 0 ? number & (sets_ - 1) : number % sets_) * ways_;
  }

  int shift_;
  uint32_t sets_;
  uint32_t ways_;
  int way_bits_ = std::bit_width(ways_ - 1);
  uint64_t uses_ = 0;
  uint64_t fills_ = 0;
  Ring<Line> lines_;
  // A miss reads these for a whole set, so they lie apart from the lines.
  Ring<uint32_t> tags_;
  Ring<uint64_t> last_uses_;
  // Where each line was last found is tried first, which changes no result.
  std::array<uint32_t, 1 << kHintBits> hints_{};
};

}  // namespace ciphersim::timing
