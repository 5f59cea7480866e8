// The cycles in which the latest slots reached one stage. It is no ring, so looking back takes no arithmetic: the slots
// are numbered within a chunk, and those of earlier chunks lie just before it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "timing/machine.h"
#include "timing/ring.h"

namespace ciphersim::timing {

class SlotHistory {
 public:
  static constexpr int64_t kChunkSlots = 256;

  SlotHistory() : SlotHistory(0) {}
  // It can look back by `reach` slots. Before the first slot it has zeros.
  explicit SlotHistory(int64_t reach)
      : reach_(reach), size_(reach + (reach / 4) + (2 * kChunkSlots) + 1), cycles_(size_), start_(reach) {}

  // The chunk's slots are numbered from 1, so 0 is the last slot of the chunk before.
  [[nodiscard]] Cycle* chunk() const { return cycles_.data() + start_; }

  void begin_chunk() {
    start_ += kChunkSlots;
    if (start_ + kChunkSlots < size_) return;
    std::copy(chunk() - reach_, chunk() + 1, cycles_.data());
    start_ = reach_;
  }

 private:
  int64_t reach_;
  int64_t size_;
  Ring<Cycle> cycles_;
  int64_t start_;
};

}  // namespace ciphersim::timing
