// A machine as the timing model needs it. The Python package validates machine files and lowers them to this.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ciphersim::timing {

using Cycle = int64_t;

// A width, size or count that never holds anything up.
constexpr int kUnlimited = 1 << 30;

struct OperationTiming {
  int latency_cycles = 1;
  std::string unit;  // a pipelined pool shared with other operations; empty for none
  int unit_slots = 1;
  // The issue interval, as units of this operation's own that each stay busy for some cycles.
  int own_units = kUnlimited;
  int busy_cycles = 1;
};

struct CoreShape {
  int fetch_width = kUnlimited;
  int fetch_blocks = kUnlimited;
  int fetch_queue = kUnlimited;
  int dispatch_width = kUnlimited;
  int issue_width = kUnlimited;
  int retire_width = kUnlimited;
  int window = kUnlimited;
  int scheduler = kUnlimited;
  int load_store_queue = kUnlimited;
  int horizon = 1 << 20;  // what an unlimited window really holds
  bool move_elimination = false;
  bool micro_fusion = false;
  bool macro_fusion = false;
};

struct BranchShape {
  bool perfect = true;
  int counters = 1;
  int history_bits = 0;
  int target_entries = 1;
  int return_stack = 1;
  int penalty_cycles = 0;
};

struct CacheShape {
  int lines = 1;
  int ways = 1;
  int line_bytes = 64;
};

struct MemoryShape {
  bool perfect = true;  // every access hits, in caches and TLBs
  bool perfect_disambiguation = true;
  bool partial_forwarding = true;
  bool next_line_prefetch = false;
  int forward_cycles = 1;
  int l2_cycles = 1;
  int memory_cycles = 1;
  int bus_cycles = 0;
  int tlb_miss_cycles = 0;
  int outstanding_misses = kUnlimited;
  CacheShape l1i, l1d, l2, tlb;
};

struct TableCacheShape {
  int count = 0;
  int ports = 1;
  int sector_bytes = 32;
  int bypass_cycles = 0;  // added to a table read that goes to the data cache instead
};

struct Machine {
  CoreShape core;
  BranchShape branch;
  MemoryShape memory;
  TableCacheShape table_cache;
  std::map<std::string, int> units;
  std::map<std::string, OperationTiming> operations;
};

}  // namespace ciphersim::timing
