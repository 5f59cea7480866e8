// What `explain` needs of a timeline: its critical path, totals for each static micro-op, and a sample of the pipeline.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "timing/core.h"
#include "timing/timeline.h"

namespace ciphersim::analysis {

nlohmann::json profile(const timing::Timeline& timeline, const timing::Core& core);

}  // namespace ciphersim::analysis
