#include "trace/signals.h"

#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstring>

namespace ciphersim::trace {

namespace {

sigjmp_buf way_out;
Fault fault;
volatile sig_atomic_t in_guest = 0;

// The handler resets itself, so a fault in the engine's own code happens again and ends the process.
void on_fault(int signal, siginfo_t* /*info*/, void* context) {
  if (in_guest == 0) return;
  fault = {signal, static_cast<uint64_t>(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP])};
  siglongjmp(way_out, 1);
}

bool install_handlers() {
  static std::array<char, 1 << 17> memory;
  const stack_t stack{.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_fault;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP}) sigaction(signal, &action, nullptr);
  return true;
}

}  // namespace

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

std::optional<Fault> run_catching_faults(uint64_t entry) {
  [[maybe_unused]] static const bool installed = install_handlers();
  if (sigsetjmp(way_out, 0) != 0) {
    in_guest = 0;
    return fault;
  }
  in_guest = 1;
  reinterpret_cast<void (*)()>(entry)();
  in_guest = 0;
  return std::nullopt;
}

}  // namespace ciphersim::trace
