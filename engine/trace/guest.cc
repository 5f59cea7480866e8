#include "trace/guest.h"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>

namespace ciphersim::trace {

void map_guest_memory(uint64_t address, uint64_t bytes, bool executable) {
  const int access = PROT_READ | PROT_WRITE | (executable ? PROT_EXEC : 0);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_NORESERVE;
  if (mmap(at_address<void>(address), bytes, access, flags, -1, 0) != at_address<void>(address)) {
    throw std::system_error(errno, std::generic_category(), "cannot map the kernel's memory");
  }
}

}  // namespace ciphersim::trace
