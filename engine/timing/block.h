// Straight-line code as micro-ops. It is the same for every machine.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace ciphersim::timing {

// Everything that is renamed. Flags are three groups, and each numbered table is a register that a sync writes.
namespace reg {
constexpr uint8_t none = 0;     // as a source: always ready
constexpr uint8_t discard = 1;  // as a result: never read
constexpr uint8_t carry = 2;
constexpr uint8_t overflow = 3;
constexpr uint8_t other_flags = 4;
constexpr uint8_t temporary = 5;
constexpr uint8_t first_general = 8;
constexpr uint8_t first_vector = 24;
constexpr uint8_t first_table = 64;
constexpr int tables = 64;
constexpr int count = first_table + tables;
}  // namespace reg

enum class Role : uint8_t { compute, load, store, table_read, table_sync, nothing };

// How a micro-op can share the previous one's place in the pipeline, on machines that fuse.
enum class Fusion : uint8_t { none, micro, macro };

struct MicroOp {
  std::string operation;  // a key of Machine::operations
  Role role = Role::compute;
  std::array<uint8_t, 4> sources{};  // of a store, the first two give the address
  std::array<uint8_t, 4> results{reg::discard, reg::discard, reg::discard, reg::discard};
  uint32_t address = 0;     // of the instruction
  uint32_t last_byte = 0;   // and of its last byte
  uint16_t trace_word = 0;  // where in the block's trace record the data address is
  uint16_t table_bytes = 0;
  uint8_t bytes = 0;
  uint8_t table = 0;
  bool aliased = false;  // a table read that sees stores at once
  bool plain_move = false;
  Fusion fusion = Fusion::none;
};

enum class Branch : uint8_t { none, conditional, jump, call, ret };

struct Block {
  uint32_t id = 0;
  uint32_t address = 0;
  uint32_t end_address = 0;
  Branch branch = Branch::none;  // the last micro-op, if any
  std::vector<MicroOp> micro_ops;
};

}  // namespace ciphersim::timing
