// A block's micro-ops with everything that one machine decides about them worked out beforehand.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "timing/block.h"
#include "timing/core.h"

namespace ciphersim::timing {

enum class Action : uint8_t {
  compute,
  rename_only,  // takes no scheduler entry, issue slot or unit
  table_sync,
  cached_table_read,
  table_read,  // through the data cache, without regard to stores
  load,
  store,
};

struct BoundOp {
  IssueTable::Claim* claim = nullptr;
  std::array<uint8_t, 4> sources{};
  std::array<uint8_t, 4> results{};
  uint32_t new_line = 0;  // an address in the instruction cache line that fetch enters here, or 0
  int32_t latency_cycles = 0;
  uint16_t trace_word = 0;
  uint16_t table_bytes = 0;
  uint8_t bytes = 0;
  uint8_t table = 0;
  Action action = Action::compute;
  bool fused = false;  // shares the previous micro-op's place in fetch, dispatch, the window and retirement
};

std::vector<BoundOp> bind(const Block& block, Core& core);

}  // namespace ciphersim::timing
