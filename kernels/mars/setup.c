/* MARS's tables and key schedule, for cipher.S. Both directions use the same keys. */
#include "ciphersim/kernel.h"
#include "tables.h"
#include "words.h"

enum { STATE_WORDS = 15, PATTERNS = 265 };

_Alignas(1024) const uint32_t sbox[512] = MARS_SBOX;
_Alignas(64) const uint32_t sbox_right_5[512] = MARS_SBOX_RIGHT_5;
_Alignas(64) uint32_t round_keys[40];

/* The inner bits of every run of ten or more equal bits, without bits 0 and 1. */
static uint32_t weak_bits(uint32_t word) {
  const uint32_t equals_next = ~(word ^ word >> 1) & 0x7fffffff;
  const uint32_t starts_four = equals_next & equals_next >> 1 & equals_next >> 2;
  const uint32_t starts_ten = starts_four & starts_four >> 3 & starts_four >> 6;
  uint32_t inner = starts_ten << 1;
  for (int width = 1; width < 8; width *= 2) inner |= inner << width;
  return inner & ~3U;
}

void cs_setup(const cs_call* call) {
  uint32_t state[STATE_WORDS] = {0};
  const uint64_t count = call->key_bytes / 4;
  memcpy(state, call->key, 16); /* fixed sizes, so that no library routine is called */
  if (count > 4) memcpy(state + 4, call->key + 16, 8);
  if (count > 6) memcpy(state + 6, call->key + 24, 8);
  state[count] = (uint32_t)count;

  for (uint32_t pass = 0; pass < 4; ++pass) {
#pragma clang loop unroll(full)
    for (uint32_t i = 0; i < STATE_WORDS; ++i) {
      state[i] ^= rotate_left(state[(i + 8) % STATE_WORDS] ^ state[(i + 13) % STATE_WORDS], 3) ^ (4 * i + pass);
    }
    uint32_t last = state[STATE_WORDS - 1];
    for (int stir = 0; stir < 4; ++stir) {
#pragma clang loop unroll(full)
      for (int i = 0; i < STATE_WORDS; ++i) last = state[i] = rotate_left(state[i] + sbox[last & 511], 9);
    }
#pragma clang loop unroll(full)
    for (uint32_t i = 0; i < 10; ++i) round_keys[10 * pass + i] = state[4 * i % STATE_WORDS];
  }

  /* The multipliers must end in two ones and have no long runs. */
  for (int i = 5; i <= 35; i += 2) {
    const uint32_t multiplier = round_keys[i] | 3;
    const uint32_t pattern = rotate_left(sbox[PATTERNS + (round_keys[i] & 3)], round_keys[i - 1]);
    round_keys[i] = multiplier ^ (pattern & weak_bits(multiplier));
  }
}
