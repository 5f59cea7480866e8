// Two-bit counters, optionally indexed with global history, a direct-mapped target buffer and a return stack.
// It learns each outcome at once. A taken branch that the target buffer does not know is a misprediction.
// With `tagged`, a TaggedPredictor stands for the counters and the targets.
#pragma once

#include <cstdint>
#include <vector>

#include "timing/block.h"
#include "timing/machine.h"
#include "timing/tagged_predictor.h"

namespace ciphersim::timing {

// It has lines of the host's cache to itself, since it runs on another thread than the rest of the model.
class alignas(128) BranchPredictor {
 public:
  explicit BranchPredictor(const BranchKeys& shape)
      : shape_(shape),
        counters_(shape.counters, 2),
        targets_(shape.target_entries),
        returns_(shape.return_stack),
        tagged_(shape) {}

  // Says whether the branch that ends `block`, if any, was predicted to go to `next`.
  [[gnu::always_inline]] bool predicts(const Block& block, uint32_t next) {
    if (block.branch == Branch::none || shape_.predictor == Predictor::perfect) return true;
    const uint32_t site = block.end_address;
    if (shape_.predictor == Predictor::tagged && block.branch != Branch::ret) {
      if (block.branch == Branch::call) enter(site);
      return tagged_.predicts(site, next);
    }
    switch (block.branch) {
      case Branch::conditional: {
        const bool taken = next != site;
        const bool right_way = predicts_direction(site, taken);
        return (!taken || predicts_target(site, next)) && right_way;
      }
      case Branch::call:
        enter(site);
        return predicts_target(site, next);
      case Branch::ret:
        top_ = (top_ + returns_.size() - 1) % returns_.size();
        return returns_[top_] == next;
      default:
        return predicts_target(site, next);
    }
  }

  // Notes a call that will return to `address`.
  void enter(uint32_t address) {
    returns_[top_] = address;
    top_ = (top_ + 1) % returns_.size();
  }

 private:
  struct Target {
    uint32_t site = 0;
    uint32_t address = 0;
    bool operator==(const Target&) const = default;
  };

  bool predicts_direction(uint32_t site, bool taken) {
    uint8_t& counter = counters_[(site ^ history_) & (counters_.size() - 1)];
    const bool right = (counter >= 2) == taken;
    if (taken && counter < 3) ++counter;
    if (!taken && counter > 0) --counter;
    if (shape_.predictor == Predictor::gshare) {
      history_ = ((history_ << 1) | (taken ? 1 : 0)) & ((1U << shape_.history_bits) - 1);
    }
    return right;
  }

  bool predicts_target(uint32_t site, uint32_t next) {
    Target& entry = targets_[site & (targets_.size() - 1)];
    const bool right = entry == Target{site, next};
    entry = {site, next};
    return right;
  }

  BranchKeys shape_;
  uint32_t history_ = 0;
  size_t top_ = 0;
  std::vector<uint8_t> counters_;
  std::vector<Target> targets_;
  std::vector<uint32_t> returns_;
  TaggedPredictor tagged_;
};

}  // namespace ciphersim::timing
