// A bit for each port and cycle, which says that the port has no room. The bits repeat what IssueTable's rows say, so
// that the first cycle with room is found without a loop.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "timing/machine.h"

namespace ciphersim::timing {

class BusyPorts {
 public:
  static constexpr Cycle kWordCycles = 64;

  // The cycles that are in use at once span no more than `cycles`, which is a power of two. Ports are numbered from 1.
  // The words span twice as many, so the first and the last cycles never share one.
  BusyPorts(int ports, Cycle cycles)
      : ports_(ports), words_(ports == 0 ? 0 : 2 * cycles / kWordCycles * kStride), mask_(words_.size() - kStride) {}

  // Gives a bit for each of the 64 cycles from `first` on in which a one-cycle operation, or a longer one, has room.
  [[nodiscard, gnu::always_inline]] uint64_t free_from(int port, Cycle first, bool is_quick) const {
    const auto busy = is_quick ? &Word::for_quick : &Word::for_long;
    const Cycle offset = first & (kWordCycles - 1);
    const uint64_t next = words_[index_of(port, first + kWordCycles)].*busy;
    return ~((words_[index_of(port, first)].*busy >> offset) | (next << 1 << (kWordCycles - 1 - offset)));
  }

  // Leaves no room for a one-cycle operation, and perhaps none for a longer one.
  [[gnu::always_inline]] void close(int port, Cycle cycle, bool also_for_long) {
    const uint64_t bit = uint64_t{1} << (cycle & (kWordCycles - 1));
    Word& word = words_[index_of(port, cycle)];
    word.for_quick |= bit;
    word.for_long |= also_for_long ? bit : 0;
  }

  // Frees every port in all the cycles of the word that has this one.
  void clear_word(Cycle cycle) {
    if (ports_ != 0) std::fill_n(&words_[index_of(1, cycle)], ports_, Word{});
  }

 private:
  static constexpr Cycle kStride = 32;
  static_assert(kMostPorts < kStride);

  struct Word {
    uint64_t for_quick = 0, for_long = 0;
  };

  [[nodiscard]] uint64_t index_of(int port, Cycle cycle) const {
    return ((static_cast<uint64_t>(cycle) / (kWordCycles / kStride)) & mask_) + port;
  }

  int ports_;
  std::vector<Word> words_;
  uint64_t mask_;
};

}  // namespace ciphersim::timing
