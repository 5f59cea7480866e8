#include "trace/system.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "decode/instruction.h"
#include "failure.h"
#include "trace/signals.h"

namespace ciphersim::trace {

using decode::kRax, decode::kRbx, decode::kRcx, decode::kRdi, decode::kRdx, decode::kRsi;

namespace {

int64_t on_host(uint64_t number, uint64_t a, uint64_t b, uint64_t c = 0, uint64_t d = 0) {
  const int64_t result = ::syscall(static_cast<int64_t>(number), a, b, c, d);
  return result < 0 ? -errno : result;
}

}  // namespace

void System::syscall(Registers& registers) {
  auto& general = registers.general;
  const uint64_t first = general[kRdi];
  const uint64_t second = general[kRsi];
  int64_t result = 0;
  switch (general[kRax]) {
    case SYS_read:
    case SYS_write:
    case SYS_writev:
    case SYS_openat:
    case SYS_close:
    case SYS_uname:
      result = on_host(general[kRax], first, second, general[kRdx], general[10]);
      break;
    case SYS_brk:
      if (first >= layout::heap && first <= layout::mappings) heap_end_ = first;
      result = static_cast<int64_t>(heap_end_);
      break;
    case SYS_mmap:
      result = map(first, second, general[10]);
      break;
    case SYS_munmap:
      result = first + second <= layout::end ? on_host(SYS_munmap, first, second) : -EINVAL;
      break;
    case SYS_arch_prctl:
      result = first == ARCH_SET_FS ? on_host(SYS_arch_prctl, ARCH_SET_GS, second) : -EINVAL;
      if (result == 0) guest().thread_base = second;
      break;
    case SYS_getpid:
    case SYS_gettid:
    case SYS_set_tid_address:
      result = 1;
      break;
    case SYS_mprotect:
    case SYS_rt_sigprocmask:
      break;
    case SYS_tgkill:
      throw Failure(Blame::kernel, "crashed with " + signal_name(static_cast<int>(general[kRdx])));
    case SYS_exit:
    case SYS_exit_group:
      exited_ = true;
      break;
    default:
      result = -ENOSYS;
  }
  general[kRax] = result;
}

int64_t System::map(uint64_t address, uint64_t bytes, uint64_t flags) {
  if ((flags & MAP_ANONYMOUS) == 0 || bytes == 0 || bytes >= layout::end) return -ENOMEM;
  bytes = round_to_page(bytes);
  if (address < layout::buffers || address + bytes > layout::end) {
    if (mappings_end_ + bytes > layout::mappings_end) return -ENOMEM;
    address = mappings_end_;
    mappings_end_ += bytes;
  }
  map_guest_memory(address, bytes);
  return static_cast<int64_t>(address);
}

// Simulated machines have SSE4.2, POPCNT, AES-NI and PCLMULQDQ, and no AVX. libc and libraries choose code by this.
void System::cpuid(Registers& registers, bool as_host) {
  auto& general = registers.general;
  const auto leaf = static_cast<uint32_t>(general[kRax]);
  std::array<uint32_t, 4> answer{};
  if (as_host) {
    __cpuid_count(leaf, general[kRcx], answer[0], answer[1], answer[2], answer[3]);
  } else if (leaf == 0) {
    answer = {2, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx};
  } else if (leaf == 1) {
    answer = {0x600, 0, bit_SSE3 | bit_PCLMUL | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_AES,
              1 | bit_CMPXCHG8B | bit_CMOV | bit_MMX | bit_FXSAVE | bit_SSE | bit_SSE2};
  } else if (leaf == 2) {
    answer = {1, 0, 0, 0};
  }
  general[kRax] = answer[0];
  general[kRbx] = answer[1];
  general[kRcx] = answer[2];
  general[kRdx] = answer[3];
}

void System::rdtsc(Registers& registers) {
  registers.general[kRax] = static_cast<uint32_t>(++clock_);
  registers.general[kRdx] = 0;
}

}  // namespace ciphersim::trace
