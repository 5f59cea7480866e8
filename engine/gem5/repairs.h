// Vector instructions whose microcode in gem5 gives wrong results, defined afresh in the manner of extensions.
#pragma once

#include <vector>

#include "gem5/extension.h"
#include "gem5/stock.h"

namespace ciphersim::plugin {

std::vector<Extension> repairs(const OpClasses& classes);

}  // namespace ciphersim::plugin
