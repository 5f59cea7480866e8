// Reports table reads that work here but would not on the proposed hardware: from a table that is not aligned, or of
// an entry that was stored to after the table's last sync.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "decode/image.h"
#include "timing/block.h"
#include "trace/traced_block.h"

namespace ciphersim::trace {

class TableChecker {
 public:
  explicit TableChecker(const decode::Image& image);

  void check(const TracedBlock& block, const uint32_t* record) {
    if (!block.table_events.empty()) check_events(block, record);
  }

 private:
  void check_events(const TracedBlock& block, const uint32_t* record);
  // Gives the epoch in which a cell of memory was last stored to.
  uint32_t& stored(uint64_t cell);
  void note_store(uint64_t address, uint64_t bytes);
  void check_read(const decode::Instruction& instruction, const TableEvent& event, const uint32_t* record);

  const decode::Image& image_;
  uint32_t epoch_ = 1;                                   // This is one more than the syncs so far.
  std::array<uint32_t, timing::reg::tables> visible_{};  // Each table sees the stores up to this epoch.
  std::vector<std::vector<uint32_t>> chunks_;            // Each chunk of cells is empty until it is first used.
};

}  // namespace ciphersim::trace
