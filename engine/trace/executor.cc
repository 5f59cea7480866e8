#include "trace/executor.h"

#include "failure.h"
#include "guest/protocol.h"
#include "trace/loader.h"
#include "trace/signals.h"

namespace ciphersim::trace {

Executor::Executor(const decode::Image& image, const decode::Decoder& decoder,
                   std::span<const decode::Extension> extensions, bool as_host, bool log_values)
    : image_(image), as_host_(as_host), translator_(image, decoder, extensions, log_values) {
  load_process(image);
}

void Executor::run(Observer& observer) {
  Guest& state = guest();
  while (!system_.has_exited()) {
    state.host_jump = translate(state.next);
    if (state.exit >= kExitKinds) Emitter::retarget(state.exit, state.host_jump);
    state.negated_targets[state.next % Guest::kTargets] = -state.next;
    state.translations[state.next % Guest::kTargets] = state.host_jump;

    if (const auto fault = run_catching_faults(translator_.enter_stub())) {
      throw Failure(Blame::kernel, "crashed with " + signal_name(fault->signal) + " at " +
                                       image_.describe(translator_.guest_address_of(fault->host_address)));
    }
    const std::span trace(at_address<const uint32_t>(layout::trace), (state.cursor - layout::trace) / 4);
    observer.consume(translator_.blocks(), trace, static_cast<uint32_t>(state.next));
    state.cursor = layout::trace;

    if (state.exit == kCpuid) {
      System::cpuid(state.registers, as_host_);
    } else if (state.exit == kClock) {
      system_.rdtsc(state.registers);
    } else if (state.exit == kSyscall && state.registers.general[decode::kRax] == CS_SIMULATE_SYSCALL && !caller_) {
      begin_call(observer);
    } else if (state.exit == kSyscall) {
      system_.syscall(state.registers);
    } else if (state.next == layout::call_return && caller_) {
      observer.end_call();
      state.registers = caller_->registers;
      state.next = caller_->next;
      caller_.reset();
    }
  }
}

uint64_t Executor::translate(uint64_t address) {
  const size_t known = translator_.blocks().size();
  const uint64_t code = translator_.translate(address);
  if (!as_host_ || translator_.blocks().size() == known) return code;
  for (const decode::Instruction& instruction : translator_.blocks().back().instructions) {
    if (instruction.extension != nullptr && instruction.extension->is_new()) {
      throw Failure(Blame::needs_simulator, "it uses " + instruction.mnemonic + " (at " +
                                                image_.describe(instruction.address) +
                                                "), which no real processor has");
    }
  }
  return code;
}

// The call starts 64 KB down the stack, so that its addresses do not depend on the harness.
void Executor::begin_call(Observer& observer) {
  Guest& state = guest();
  auto& general = state.registers.general;
  caller_ = {state.registers, state.next};
  state.next = general[10];
  general[decode::kRsp] = layout::stack_top - (uint64_t{1} << 16) - 8;
  *at_address<uint64_t>(general[decode::kRsp]) = layout::call_return;
  observer.begin_call(general[8]);
}

}  // namespace ciphersim::trace
