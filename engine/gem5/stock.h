// Stock x86 with the micro-ops and dependences of a real core.
//
// gem5's microcode still computes every result, but all of it runs inside one micro-op, between a load and a store if
// the instruction has them. Left as they are: the stack, string and division instructions, and any with a loop.
#pragma once

#include <map>
#include <string>

#include "gem5/micro_op.h"

namespace ciphersim::plugin {

using OpClasses = std::map<std::string, gem5::OpClass>;  // by the machine file's operation

// Null for an instruction that is left as it is.
gem5::StaticInstPtr join_microcode(const gem5::StaticInstPtr& original, const x86::ExtMachInst& encoding,
                                   const OpClasses& classes);

}  // namespace ciphersim::plugin
