// The fixed pieces of generated code: into the guest, out of it, across an indirect branch and into C semantics.
#pragma once

#include <cstdint>
#include <map>

#include "decode/extension.h"
#include "trace/emitter.h"

namespace ciphersim::trace {

class Stubs {
 public:
  explicit Stubs(Emitter& code, std::span<const decode::Extension> extensions);

  uint64_t enter = 0;     // a C function that runs guest().host_jump with the guest's registers
  uint64_t leave = 0;     // returns from it
  uint64_t indirect = 0;  // goes on at guest().next
  std::map<const decode::Extension*, uint64_t> semantics;  // called on the host's stack; keeps registers and flags

 private:
  void emit_enter(Emitter& code);
  void emit_leave(Emitter& code);
  void emit_indirect(Emitter& code);
  void emit_semantics(Emitter& code, const decode::Extension& extension);
};

// Instrumentation works in %rax and %rcx.
void spill_scratch(Emitter& code);
void restore_scratch(Emitter& code);

}  // namespace ciphersim::trace
