/* RC4's key set-up, the same for both directions. A key's length is a power of two. */
#include "ciphersim/kernel.h"

_Alignas(1024) uint32_t permutation[256];
uint8_t saved_i;
uint8_t saved_j;

void cs_setup(const cs_call* call) {
  const uint8_t* key = call->key;
  const uint64_t key_mask = call->key_bytes - 1;
  for (uint32_t i = 0; i < 256; ++i) permutation[i] = i;
  uint8_t j = 0;
  uint32_t x = 0;
  uint8_t key_byte = key[0];
#pragma clang loop unroll_count(8)
  for (uint64_t i = 0; i < 256; ++i) {
    j += x + key_byte;
    /* The next step's operands are read before the swap, as in cipher.S. */
    uint32_t next = permutation[(i + 1) % 256];
    key_byte = key[(i + 1) & key_mask];
    const uint32_t y = permutation[j];
    permutation[j] = x;
    permutation[i] = y;
    if (__builtin_expect(next == y, 0)) {
      next = x;
      __asm__ volatile(""); /* a conditional move would put the load of y on j's chain */
    }
    x = next;
  }
  saved_i = 0;
  saved_j = 0;
}
