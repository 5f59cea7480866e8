// Spares a cache of code the look-ups of blocks that it is known to hold.
//
// A block that has passed through the cache without a miss is still there until the next miss. Its look-ups would only
// make its lines the most recently used, which nothing can tell before that miss. So they are put off until another
// block really looks, and are then made once for each block, in the order of their last executions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ciphersim::timing {

// A block has one of these for each such cache.
struct Residence {
  uint64_t misses = UINT64_MAX;  // The cache had had this many when the block last began to look.
  uint64_t last_skip = 0;        // This numbers its last execution, if the look-ups of that are still owed.
};

template <typename Block, Residence Block::* kResidence>
class ResidentBlocks {
 public:
  // Says whether the block may skip its look-ups. If not, `look_up` is first called for each block that has done so.
  [[gnu::always_inline]] bool skips(Block& block, uint64_t misses, const auto& look_up) {
    Residence& residence = block.*kResidence;
    if (residence.misses != misses) [[unlikely]] {
      residence.misses = misses;
      if (!skipped_.empty()) settle(look_up);
      return false;
    }
    if (residence.last_skip == 0) [[unlikely]]
      skipped_.push_back(&block);
    residence.last_skip = ++skips_;
    return true;
  }

 private:
  [[gnu::noinline]] void settle(const auto& look_up) {
    std::ranges::sort(skipped_, {}, [](const Block* block) { return (block->*kResidence).last_skip; });
    for (Block* block : skipped_) {
      (block->*kResidence).last_skip = 0;
      look_up(*block);
    }
    skipped_.clear();
  }

  std::vector<Block*> skipped_;
  uint64_t skips_ = 0;
};

}  // namespace ciphersim::timing
