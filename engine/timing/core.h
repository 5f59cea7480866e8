// What the threads of one core share: issue slots and units, caches, and table caches.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "timing/issue_table.h"
#include "timing/machine.h"
#include "timing/memory_system.h"
#include "timing/statistics.h"
#include "timing/table_cache.h"

namespace ciphersim::timing {

class Core {
 public:
  explicit Core(Machine description);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  [[nodiscard]] const OperationTiming& timing_of(const std::string& operation) const;

  // What `operation` takes to issue: on its usual unit or, given a table cache's number, on that cache's ports.
  IssueTable::Claim& claim_of(const std::string& operation, int table_cache = -1);

  // As "unit: alu", "interval: div" or "table cache: 0".
  [[nodiscard]] const std::string& pool_name(int pool) const;

  const Machine machine;
  Statistics statistics;
  IssueTable issue;
  MemorySystem memory;
  std::vector<TableCache> table_caches;

 private:
  int pool_named(const std::string& name);

  std::map<std::string, int> pools_;
  std::map<std::pair<std::string, int>, IssueTable::Claim> claims_;
};

}  // namespace ciphersim::timing
