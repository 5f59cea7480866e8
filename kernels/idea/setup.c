/* IDEA's key set-up. Decryption is encryption with inverted subkeys. */
#include <stddef.h>

#include "ciphersim/kernel.h"
#include "words.h"

enum { kSubkeys = 56, kFactors = 18 }; /* 52 subkeys, rounded up to whole keys */

uint32_t subkeys[kSubkeys];
uint32_t fractions[kSubkeys]; /* subkey / 65537, rounded up to 32 binary places, with 0 standing for 65536 */

static uint64_t load_be64(const uint8_t* bytes) { return ((uint64_t)load_be32(bytes) << 32) | load_be32(bytes + 4); }

static void expand(const uint8_t* key, uint32_t* out) {
  uint64_t high = load_be64(key);
  uint64_t low = load_be64(key + 8);
  for (int at = 0; at < kSubkeys; at += 8) {
    for (int word = 0; word < 4; ++word) {
      out[at + word] = (uint16_t)(high >> (48 - (16 * word)));
      out[at + word + 4] = (uint16_t)(low >> (48 - (16 * word)));
    }
    uint64_t into_high = low >> 39;
    uint64_t into_low = high >> 39;
#if NOROT
    __asm__("" : "+r"(into_high), "+r"(into_low)); /* or the compiler would use shld, which is a rotate */
#endif
    high = (high << 25) | into_high;
    low = (low << 25) | into_low;
  }
}

/* From 16 bits to the range 1 to 65536. */
static uint32_t widen(uint32_t word) { return ((word - 1) & 0xffff) + 1; }

/* Modulo 65537, in the range 1 to 65536. */
static uint32_t multiply(uint64_t a, uint64_t b) {
  const uint64_t product = a * b;
  const uint32_t low = product & 0xffff;
  const uint32_t high = product >> 16;
  return low - high + (low < high ? 65537 : 0);
}

/* Inverts every third subkey with one exponentiation: that of their product. */
static void invert_factors(uint32_t* keys) {
  uint32_t before[kFactors];
  uint32_t product = 1;
  for (size_t at = 0; at < kFactors; ++at) {
    before[at] = product;
    product = multiply(product, widen(keys[3 * at]));
  }
  uint32_t inverse = product; /* becomes product^65535, by way of the exponents 3, 15 and 255 */
  for (int ones = 1; ones < 16; ones *= 2) {
    uint32_t shifted = inverse;
    for (int bit = 0; bit < ones; ++bit) shifted = multiply(shifted, shifted);
    inverse = multiply(inverse, shifted);
  }
  for (size_t at = kFactors; at-- > 0;) {
    const uint32_t factor = widen(keys[3 * at]);
    keys[3 * at] = (uint16_t)multiply(inverse, before[at]);
    inverse = multiply(inverse, factor);
  }
}

static void expand_for_decryption(const uint8_t* key) {
  uint32_t forward[kSubkeys];
  expand(key, forward);
  invert_factors(forward);
  for (size_t at = 0; at <= 48; at += 6) {
    const uint32_t* from = forward + 48 - at;
    const int outer = at == 0 || at == 48;
    subkeys[at] = from[0];
    subkeys[at + 1] = (uint16_t)-from[outer ? 1 : 2];
    subkeys[at + 2] = (uint16_t)-from[outer ? 2 : 1];
    subkeys[at + 3] = from[3];
    if (at < 48) {
      subkeys[at + 4] = from[-2];
      subkeys[at + 5] = from[-1];
    }
  }
}

void cs_setup(const cs_call* call) {
  if (call->phase == CS_ENCRYPT) {
    expand(call->key, subkeys);
  } else {
    expand_for_decryption(call->key);
  }
#if !CS_MULMOD
  for (int at = 0; at < kSubkeys; ++at) fractions[at] = (widen(subkeys[at]) * 65535) + 1; /* 2^32 = 65535 * 65537 + 1 */
#endif
}
