/* The key expansion for aesni.S, with AESKEYGENASSIST and AESIMC. */
#include <wmmintrin.h>

#include "ciphersim/kernel.h"

enum { ROUNDS = 10 };

/* In the order of use. */
_Alignas(64) __m128i round_keys[ROUNDS + 1];

/* Word 3 of `assist` is SubWord(RotWord(word 3 of key)) ^ the round's constant. */
static inline __m128i next_key(__m128i key, __m128i assist) {
  key = _mm_xor_si128(key, _mm_slli_si128(key, 4));
  key = _mm_xor_si128(key, _mm_slli_si128(key, 8));
  return _mm_xor_si128(key, _mm_shuffle_epi32(assist, 0xff));
}

/* A macro, because the constant is an immediate. */
#define NEXT_KEY(key, constant) next_key(key, _mm_aeskeygenassist_si128(key, constant))

__attribute__((target("aes"))) void cs_setup(const cs_call* call) {
  __m128i keys[ROUNDS + 1];
  keys[0] = _mm_loadu_si128((const __m128i*)call->key);
  keys[1] = NEXT_KEY(keys[0], 0x01);
  keys[2] = NEXT_KEY(keys[1], 0x02);
  keys[3] = NEXT_KEY(keys[2], 0x04);
  keys[4] = NEXT_KEY(keys[3], 0x08);
  keys[5] = NEXT_KEY(keys[4], 0x10);
  keys[6] = NEXT_KEY(keys[5], 0x20);
  keys[7] = NEXT_KEY(keys[6], 0x40);
  keys[8] = NEXT_KEY(keys[7], 0x80);
  keys[9] = NEXT_KEY(keys[8], 0x1b);
  keys[10] = NEXT_KEY(keys[9], 0x36);
  if (call->phase == CS_ENCRYPT) {
#pragma clang loop unroll(full)
    for (int round = 0; round <= ROUNDS; ++round) round_keys[round] = keys[round];
  } else {
    round_keys[0] = keys[ROUNDS];
#pragma clang loop unroll(full)
    for (int round = 1; round < ROUNDS; ++round) round_keys[round] = _mm_aesimc_si128(keys[ROUNDS - round]);
    round_keys[ROUNDS] = keys[0];
  }
}
