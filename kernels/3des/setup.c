/* Triple DES key set-up: the 48 subkeys in the order of use, as the differences that cipher.S applies. */
#include <stdbool.h>

#include "ciphersim/kernel.h"
#include "tables.h"
#include "words.h"

enum { PASS_ROUNDS = 16, ROUNDS = 3 * PASS_ROUNDS };

uint64_t first_keys[2]; /* what the right and the left half carry into a block */
uint64_t round_keys[ROUNDS];

/* The spread subkeys of one DES key. */
static void schedule(const uint8_t* key, bool decrypt, uint64_t* subkeys) {
  uint64_t bits = (uint64_t)load_be32(key) << 32 | load_be32(key + 4);
  uint64_t halves = 0;
#pragma unroll
  for (size_t place = 0; place < 16; ++place) halves |= pc1_by_nibble[16 * place + (bits >> 4 * place & 15)];

  /* With two copies of a 28-bit half side by side, a shift rotates it. */
  uint64_t c = (halves >> 28) * 0x10000001;
  uint64_t d = (halves & 0xfffffff) * 0x10000001;
  for (int round = 0; round < PASS_ROUNDS; ++round) {
    c <<= des_key_shifts[round];
    d <<= des_key_shifts[round];
    uint64_t subkey = 0;
#pragma unroll
    for (size_t place = 0; place < 4; ++place) {
      subkey |= pc2_by_septet[128 * place + (d >> (28 + 7 * place) & 127)];
      subkey |= pc2_by_septet[128 * (place + 4) + (c >> (28 + 7 * place) & 127)];
    }
    subkeys[decrypt ? PASS_ROUNDS - 1 - round : round] = subkey;
  }
}

/* A round's entry, from its subkey and that of the next round to read the same half. */
static uint64_t round_key(uint64_t subkey, uint64_t next) {
#if CS_SBOX
  uint32_t even = subkey;
  uint32_t odd = subkey >> 32;
#if CS_RORX
  uint32_t even_to_odd = odd ^ rotate_right(even, 4);
#else
  uint32_t even_to_odd = rotate_left(odd, 4) ^ even;
#endif
  return (uint64_t)even_to_odd << 32 | (even ^ (uint32_t)next);
#else
  return subkey ^ next;
#endif
}

void cs_setup(const cs_call* call) {
  bool decrypt = call->phase == CS_DECRYPT;
  uint64_t subkeys[ROUNDS + 2];
  for (size_t pass = 0; pass < 3; ++pass) {
    schedule(call->key + 8 * (decrypt ? 2 - pass : pass), decrypt != (pass == 1), subkeys + PASS_ROUNDS * pass);
  }
  first_keys[0] = subkeys[ROUNDS] = subkeys[0];
  first_keys[1] = subkeys[ROUNDS + 1] = subkeys[1];

  for (size_t first = 0; first < ROUNDS; first += PASS_ROUNDS) {
    size_t last = first + PASS_ROUNDS - 1;
    for (size_t round = first; round < last - 1; ++round)
      round_keys[round] = round_key(subkeys[round], subkeys[round + 2]);
    /* The halves are not exchanged after a pass's last round. */
    round_keys[last - 1] = round_key(subkeys[last - 1], subkeys[last + 2]);
    round_keys[last] = round_key(subkeys[last], subkeys[last + 1]);
  }
}
