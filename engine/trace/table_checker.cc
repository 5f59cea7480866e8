#include "trace/table_checker.h"

#include <algorithm>

#include "failure.h"
#include "trace/guest.h"

namespace ciphersim::trace {

namespace {

constexpr uint64_t kChunkCells = 1 << 14;

// A cell is 4 bytes, but 1 KB in the message buffers, so that the checker's memory does not grow with the input.
uint64_t cell_of(uint64_t address) {
  if (address < layout::buffers || address >= layout::more_mappings) return address / 4;
  return (layout::buffers / 4) + ((address - layout::buffers) / 1024);
}

}  // namespace

TableChecker::TableChecker(const decode::Image& image) : image_(image), chunks_(cell_of(layout::end) / kChunkCells) {}

inline uint32_t& TableChecker::stored(uint64_t cell) {
  std::vector<uint32_t>& chunk = chunks_[cell / kChunkCells];
  if (chunk.empty()) [[unlikely]]
    chunk.resize(kChunkCells);
  return chunk[cell % kChunkCells];
}

void TableChecker::check_events(const TracedBlock& block, const uint32_t* record) {
  for (const TableEvent& event : block.table_events) {
    switch (event.kind) {
      case TableEvent::Kind::store:
        note_store(record[event.word], event.bytes);
        break;
      case TableEvent::Kind::sync:
        visible_[event.table] = epoch_++;
        break;
      default:
        check_read(block.instructions[event.instruction], event, record);
    }
  }
}

inline void TableChecker::note_store(uint64_t address, uint64_t bytes) {
  if (bytes == 0) return;
  const uint64_t last = cell_of(std::min(address + bytes, layout::end) - 1);
  for (uint64_t cell = cell_of(address); cell <= last; ++cell) stored(cell) = epoch_;
}

void TableChecker::check_read(const decode::Instruction& instruction, const TableEvent& event, const uint32_t* record) {
  const uint32_t address = record[event.word];
  const uint32_t base = record[event.word + 1];
  const uint32_t table_bytes = instruction.table.bytes;
  const uint32_t offset = base & (table_bytes - 1);
  const bool stale =
      event.kind == TableEvent::Kind::read &&
      std::max(stored(cell_of(address)), stored(cell_of(address + event.bytes - 1))) > visible_[event.table];
  if (offset == 0 && !stale) return;

  const std::string place = instruction.text + " at " + image_.describe(instruction.address);
  if (offset != 0) {
    throw Failure(Blame::kernel, place + " uses a table that is not " + std::to_string(table_bytes) +
                                     "-byte aligned: it starts " + std::to_string(offset) + " bytes past a boundary");
  }
  throw Failure(Blame::kernel, place + " would read a stale entry: entry " +
                                   std::to_string((address - base) / event.bytes) + " was stored to, and table " +
                                   std::to_string(event.table) +
                                   " has had no sync since. Sync it after the stores, or mark the read as aliased");
}

}  // namespace ciphersim::trace
