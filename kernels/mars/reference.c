/* MARS, with the revised key schedule of 1999. Decryption undoes encryption step by step. */
#define BLOCK_BYTES 16
#include "cbc_reference.h"
#include "tables.h"
#include "words.h"

static const uint32_t sbox[512] = MARS_SBOX;
static uint32_t keys[40];

/* Marks the bits, from bit 2 up, that lie inside a run of ten or more equal bits and are not at its ends. */
static uint32_t long_runs(uint32_t word) {
  uint32_t mask = 0;
  for (int first = 0, end = 0; first < 32; first = end) {
    while (end < 32 && (word >> end & 1) == (word >> first & 1)) ++end;
    if (end - first < 10) continue;
    for (int bit = first + 1; bit < end - 1; ++bit) mask |= 1U << bit;
  }
  return mask & ~3U;
}

void cs_setup(const cs_call* call) {
  uint32_t t[15] = {0};
  const uint64_t count = call->key_bytes / 4;
  for (uint64_t i = 0; i < count; ++i) t[i] = load_le32(call->key + 4 * i);
  t[count] = (uint32_t)count;
  for (uint32_t j = 0; j < 4; ++j) {
    for (uint32_t i = 0; i < 15; ++i) t[i] ^= rotate_left(t[(i + 15 - 7) % 15] ^ t[(i + 15 - 2) % 15], 3) ^ (4 * i + j);
    for (int i = 0; i < 4 * 15; ++i) t[i % 15] = rotate_left(t[i % 15] + sbox[t[(i + 15 - 1) % 15] % 512], 9);
    for (uint32_t i = 0; i < 10; ++i) keys[10 * j + i] = t[4 * i % 15];
  }
  for (int i = 5; i <= 35; i += 2) {
    const uint32_t pattern = rotate_left(sbox[265 + keys[i] % 4], keys[i - 1]);
    const uint32_t word = keys[i] | 3;
    keys[i] = word ^ (pattern & long_runs(word));
  }
}

static uint32_t s0(uint32_t word, int byte) { return sbox[word >> 8 * byte & 255]; }
static uint32_t s1(uint32_t word, int byte) { return sbox[256 + (word >> 8 * byte & 255)]; }

typedef struct {
  uint32_t left, middle, right;
} expansion;

/* The E-function of core round i. */
static expansion expand(uint32_t word, int i) {
  expansion e;
  e.middle = word + keys[2 * i + 4];
  e.left = sbox[e.middle % 512];
  e.right = rotate_left(rotate_left(word, 13) * keys[2 * i + 5], 5);
  e.middle = rotate_left(e.middle, e.right);
  e.left ^= e.right;
  e.right = rotate_left(e.right, 5);
  e.left = rotate_left(e.left ^ e.right, e.right);
  return e;
}

/* Word n as round i sees it: the four words change places after every round. */
#define D(n) words[(i + (n)) % 4]

static void encrypt_block(uint8_t* block) {
  uint32_t words[4];
  for (size_t i = 0; i < 4; ++i) words[i] = load_le32(block + 4 * i) + keys[i];
  for (int i = 0; i < 8; ++i) {
    D(1) = (D(1) ^ s0(D(0), 0)) + s1(D(0), 1);
    D(2) += s0(D(0), 2);
    D(3) ^= s1(D(0), 3);
    D(0) = rotate_right(D(0), 24);
    if (i % 4 == 0) D(0) += D(3);
    if (i % 4 == 1) D(0) += D(1);
  }
  for (int i = 0; i < 16; ++i) {
    const expansion e = expand(D(0), i);
    D(0) = rotate_left(D(0), 13);
    D(i < 8 ? 1 : 3) += e.left;
    D(2) += e.middle;
    D(i < 8 ? 3 : 1) ^= e.right;
  }
  for (int i = 0; i < 8; ++i) {
    if (i % 4 == 2) D(0) -= D(3);
    if (i % 4 == 3) D(0) -= D(1);
    D(1) ^= s1(D(0), 0);
    D(2) -= s0(D(0), 3);
    D(3) = (D(3) - s1(D(0), 2)) ^ s0(D(0), 1);
    D(0) = rotate_left(D(0), 24);
  }
  for (size_t i = 0; i < 4; ++i) store_le32(block + 4 * i, words[i] - keys[36 + i]);
}

static void decrypt_block(uint8_t* block) {
  uint32_t words[4];
  for (size_t i = 0; i < 4; ++i) words[i] = load_le32(block + 4 * i) + keys[36 + i];
  for (int i = 7; i >= 0; --i) {
    D(0) = rotate_right(D(0), 24);
    D(3) = (D(3) ^ s0(D(0), 1)) + s1(D(0), 2);
    D(2) += s0(D(0), 3);
    D(1) ^= s1(D(0), 0);
    if (i % 4 == 3) D(0) += D(1);
    if (i % 4 == 2) D(0) += D(3);
  }
  for (int i = 15; i >= 0; --i) {
    D(0) = rotate_right(D(0), 13);
    const expansion e = expand(D(0), i);
    D(i < 8 ? 1 : 3) -= e.left;
    D(2) -= e.middle;
    D(i < 8 ? 3 : 1) ^= e.right;
  }
  for (int i = 7; i >= 0; --i) {
    if (i % 4 == 1) D(0) -= D(1);
    if (i % 4 == 0) D(0) -= D(3);
    D(0) = rotate_left(D(0), 24);
    D(3) ^= s1(D(0), 3);
    D(2) -= s0(D(0), 2);
    D(1) = (D(1) - s1(D(0), 1)) ^ s0(D(0), 0);
  }
  for (size_t i = 0; i < 4; ++i) store_le32(block + 4 * i, words[i] - keys[i]);
}
