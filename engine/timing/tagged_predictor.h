// Predicts where a branch goes from the path of taken branches that led to it, after Seznec's TAGE.
// Real predictors are not documented. This one has their reach: a loop's exit is foreseen when the history covers it.
// It foresees a taken branch only while the target buffer, which is assumed to have eight ways, still knows the branch.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "timing/cache.h"
#include "timing/machine.h"
#include "timing/ring.h"

namespace ciphersim::timing {

class TaggedPredictor {
 public:
  explicit TaggedPredictor(const BranchKeys& shape)
      : lengths_{0, (shape.history_bits + 15) / 16, (shape.history_bits + 3) / 4, shape.history_bits},
        path_(shape.history_bits + 1),
        known_(target_buffer_of(shape)) {
    for (auto& table : tables_) table = Ring<Entry>(shape.predictor == Predictor::tagged ? shape.counters : 1);
    for (size_t level = 0; level < kLevels; ++level) {
      for (int at = 0; at < lengths_[level]; ++at) powers_[level] *= kMultiplier;
    }
  }

  [[gnu::always_inline]] bool predicts(uint32_t site, uint32_t next) {
    uint32_t predicted = site;
    // Every history learns every outcome, so that one warm-up call trains it as many do a real one.
    for (size_t level = 0; level < kLevels; ++level) {
      const uint64_t key = (hashes_[level] + site) * kMultiplier;
      Entry& entry = tables_[level][key >> 40];
      const uint32_t tag = static_cast<uint32_t>(key >> 8) | 1;
      if (entry.tag == tag) {
        predicted = entry.next;
        train(entry, next);
      } else {
        entry = {tag, next, 0};
      }
    }
    // Fetch goes straight past a branch that it does not know. Only a taken branch needs an entry.
    if (known_.find(site) == nullptr) {
      predicted = site;
      if (next != site) known_.fill(known_.victim_for(site), site, 0, 0);
    }
    if (next != site) follow(site ^ (next << 7));
    return predicted == next;
  }

 private:
  static constexpr size_t kLevels = 4;
  static constexpr uint64_t kMultiplier = 0x9E3779B97F4A7C15;

  struct Entry {
    uint32_t tag = 0;
    uint32_t next = 0;
    uint8_t confidence = 0;
  };

  static CacheShape target_buffer_of(const BranchKeys& shape) {
    const int entries = shape.predictor == Predictor::tagged ? shape.target_entries : 1;
    return {.lines = entries, .ways = std::min(entries, 8), .line_bytes = 1};
  }

  static void train(Entry& entry, uint32_t next) {
    if (entry.next == next) {
      if (entry.confidence < 3) ++entry.confidence;
    } else if (entry.confidence == 0) {
      entry.next = next;
    } else {
      --entry.confidence;
    }
  }

  void follow(uint32_t step) {
    path_[++steps_] = step;
    for (size_t level = 1; level < kLevels; ++level) {
      const uint32_t oldest = path_[steps_ - lengths_[level]];
      hashes_[level] = (hashes_[level] * kMultiplier) + step - (oldest * powers_[level]);
    }
  }

  std::array<int, kLevels> lengths_;
  std::array<uint64_t, kLevels> hashes_{};
  std::array<uint64_t, kLevels> powers_{1, 1, 1, 1};
  std::array<Ring<Entry>, kLevels> tables_;
  Ring<uint32_t> path_;
  Cache known_;  // This is the target buffer. Its tags are the branches' addresses.
  uint64_t steps_ = 0;
};

}  // namespace ciphersim::timing
