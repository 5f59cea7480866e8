/* Twofish with a 128-bit key, as in section 4 of its specification. */
#define BLOCK_BYTES 16
#include "cbc_reference.h"
#include "tables.h"
#include "words.h"

enum { ROUNDS = 16, MDS_MODULUS = 0x169, RS_MODULUS = 0x14d };

static const uint8_t q[2][256] = Q_PERMUTATIONS;
static const uint8_t mds[4][4] = {
    {0x01, 0xef, 0x5b, 0x5b}, {0x5b, 0xef, 0xef, 0x01}, {0xef, 0x5b, 0x01, 0xef}, {0xef, 0x01, 0xef, 0x5b}};
static const uint8_t rs[4][8] = {{0x01, 0xa4, 0x55, 0x87, 0x5a, 0x58, 0xdb, 0x9e},
                                 {0xa4, 0x56, 0x82, 0xf3, 0x1e, 0xc6, 0x68, 0xe5},
                                 {0x02, 0xa1, 0xfc, 0xc1, 0x47, 0xae, 0x3d, 0x19},
                                 {0xa4, 0x55, 0x87, 0x5a, 0x58, 0xdb, 0x9e, 0x03}};

static uint32_t mds_column_times[4][256];
static uint32_t subkeys[8 + (2 * ROUNDS)];
static uint8_t s[2][4];

static uint8_t multiply(unsigned a, unsigned b, unsigned modulus) {
  unsigned sum = 0;
  for (; a != 0; a >>= 1) {
    if (a & 1) sum ^= b;
    b = (b << 1) ^ (b & 0x80 ? modulus : 0);
  }
  return (uint8_t)sum;
}

static uint32_t h(uint32_t x, const uint8_t* l0, const uint8_t* l1) {
  const uint8_t y0 = q[1][q[0][q[0][x & 255] ^ l1[0]] ^ l0[0]];
  const uint8_t y1 = q[0][q[0][q[1][(x >> 8) & 255] ^ l1[1]] ^ l0[1]];
  const uint8_t y2 = q[1][q[1][q[0][(x >> 16) & 255] ^ l1[2]] ^ l0[2]];
  const uint8_t y3 = q[0][q[1][q[1][x >> 24] ^ l1[3]] ^ l0[3]];
  return mds_column_times[0][y0] ^ mds_column_times[1][y1] ^ mds_column_times[2][y2] ^ mds_column_times[3][y3];
}

static uint32_t g(uint32_t x) { return h(x, s[1], s[0]); }

void cs_setup(const cs_call* call) {
  const uint8_t* key = call->key;
  for (int column = 0; column < 4; ++column) {
    for (int y = 0; y < 256; ++y) {
      uint8_t z[4];
      for (int row = 0; row < 4; ++row) z[row] = multiply(mds[row][column], y, MDS_MODULUS);
      mds_column_times[column][y] = load_le32(z);
    }
  }
  memset(s, 0, sizeof s);
  for (int at = 0; at < 16; ++at) {
    for (int row = 0; row < 4; ++row) s[at / 8][row] ^= multiply(rs[row][at % 8], key[at], RS_MODULUS);
  }
  for (uint32_t at = 0; at < 8 + (2 * ROUNDS); at += 2) {
    const uint32_t a = h(at * 0x01010101, key, key + 8);
    const uint32_t b = rotate_left(h((at + 1) * 0x01010101, key + 4, key + 12), 8);
    subkeys[at] = a + b;
    subkeys[at + 1] = rotate_left(a + (2 * b), 9);
  }
}

/* The function F of the words r[0] and r[1]. */
static void feistel(const uint32_t* r, int round, uint32_t* f) {
  const uint32_t t0 = g(r[0]);
  const uint32_t t1 = g(rotate_left(r[1], 8));
  f[0] = t0 + t1 + subkeys[(2 * round) + 8];
  f[1] = t0 + (2 * t1) + subkeys[(2 * round) + 9];
}

static void swap_halves(uint32_t* r) {
  const uint32_t swapped[4] = {r[2], r[3], r[0], r[1]};
  memcpy(r, swapped, sizeof swapped);
}

static void encrypt_block(uint8_t* block) {
  uint32_t r[4];
  for (size_t at = 0; at < 4; ++at) r[at] = load_le32(block + (4 * at)) ^ subkeys[at];
  for (int round = 0; round < ROUNDS; ++round) {
    uint32_t f[2];
    feistel(r, round, f);
    r[2] = rotate_right(r[2] ^ f[0], 1);
    r[3] = rotate_left(r[3], 1) ^ f[1];
    if (round != ROUNDS - 1) swap_halves(r);
  }
  for (size_t at = 0; at < 4; ++at) store_le32(block + (4 * at), r[at] ^ subkeys[at + 4]);
}

static void decrypt_block(uint8_t* block) {
  uint32_t r[4];
  for (size_t at = 0; at < 4; ++at) r[at] = load_le32(block + (4 * at)) ^ subkeys[at + 4];
  for (int round = ROUNDS - 1; round >= 0; --round) {
    uint32_t f[2];
    feistel(r, round, f);
    r[2] = rotate_left(r[2], 1) ^ f[0];
    r[3] = rotate_right(r[3] ^ f[1], 1);
    if (round != 0) swap_halves(r);
  }
  for (size_t at = 0; at < 4; ++at) store_le32(block + (4 * at), r[at] ^ subkeys[at]);
}
