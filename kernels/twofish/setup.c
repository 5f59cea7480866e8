/* Twofish's full keying for cipher.S: the subkeys, and g as four tables. Both directions use the same ones. */
#include "ciphersim/kernel.h"
#include "tables.h"
#include "words.h"

#if CS_SBOX
#include <ciphersim/intrinsics.h>
#endif

enum { SUBKEYS = 40 };

_Alignas(1024) uint32_t g_tables[4][256];
_Alignas(64) uint32_t subkeys[SUBKEYS];

static const uint8_t q[2][256] = Q_PERMUTATIONS;
static const uint32_t mds_of_last_q[4][256] = MDS_OF_LAST_Q;
static const uint32_t rs_multiples[256] = RS_MULTIPLES;

/* The RS matrix times eight bytes: their polynomial times x^4, modulo the code's generator. */
static inline uint32_t reed_solomon(const uint8_t* bytes) {
  uint32_t remainder = 0;
  for (int at = 4; at >= 0; at -= 4) {
    remainder ^= load_le32(bytes + at);
    for (int step = 0; step < 4; ++step) remainder = (remainder << 8) ^ rs_multiples[remainder >> 24];
  }
  return remainder;
}

/* What byte `lane` of the input adds to h, if it is x. The key words are l0 and l1. */
static inline uint32_t h_lane(int lane, size_t x, uint32_t l0, uint32_t l1) {
  const size_t inner = q[lane % 2][x] ^ (size_t)((l1 >> (8 * lane)) & 255);
  return mds_of_last_q[lane][q[lane / 2][inner] ^ (size_t)((l0 >> (8 * lane)) & 255)];
}

/* h of a word whose bytes are all x */
static inline uint32_t h(size_t x, uint32_t l0, uint32_t l1) {
  return h_lane(0, x, l0, l1) ^ h_lane(1, x, l0, l1) ^ h_lane(2, x, l0, l1) ^ h_lane(3, x, l0, l1);
}

void cs_setup(const cs_call* call) {
  const uint32_t s0 = reed_solomon(call->key);
  const uint32_t s1 = reed_solomon(call->key + 8);
  uint32_t m[4];
  memcpy(m, call->key, sizeof m);
  for (size_t at = 0; at < SUBKEYS; at += 2) {
    const uint32_t a = h(at, m[0], m[2]);
    const uint32_t b = rotate_left(h(at + 1, m[1], m[3]), 8);
    subkeys[at] = a + b;
    subkeys[at + 1] = rotate_left(a + (2 * b), 9);
  }
#pragma clang loop unroll_count(4)
  for (size_t x = 0; x < 256; ++x) {
    for (int lane = 0; lane < 4; ++lane) g_tables[lane][x] = h_lane(lane, x, s1, s0);
  }
#if CS_SBOX
  cx_sboxsync(0);
  cx_sboxsync(1);
  cx_sboxsync(2);
  cx_sboxsync(3);
#endif
}
