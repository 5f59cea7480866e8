/* Blowfish as Schneier describes it, in CBC mode. */
#define BLOCK_BYTES 8
#include "cbc_reference.h"
#include "tables.h"
#include "words.h"

static uint32_t p[18];
static uint32_t s[4][256];

static uint32_t f(uint32_t x) {
  return ((s[0][x >> 24] + s[1][(x >> 16) & 255]) ^ s[2][(x >> 8) & 255]) + s[3][x & 255];
}

/* Takes the subkeys in the order first, first + step, ... */
static void feistel(uint8_t* block, int first, int step) {
  uint32_t left = load_be32(block);
  uint32_t right = load_be32(block + 4);
  for (int round = 0; round < 16; ++round) {
    const uint32_t keyed = left ^ p[first + (round * step)];
    left = right ^ f(keyed);
    right = keyed;
  }
  store_be32(block, right ^ p[first + (17 * step)]);
  store_be32(block + 4, left ^ p[first + (16 * step)]);
}

static void encrypt_block(uint8_t* block) { feistel(block, 0, 1); }
static void decrypt_block(uint8_t* block) { feistel(block, 17, -1); }

static void replace(uint32_t* words, int count, uint8_t* block) {
  for (int at = 0; at < count; at += 2) {
    encrypt_block(block);
    words[at] = load_be32(block);
    words[at + 1] = load_be32(block + 4);
  }
}

void cs_setup(const cs_call* call) {
  memcpy(p, initial_subkeys, sizeof p);
  memcpy(s, initial_sboxes, sizeof s);
  for (unsigned at = 0; at < sizeof p; ++at) {
    p[at / 4] ^= (uint32_t)call->key[at % call->key_bytes] << (24 - (8 * (at % 4)));
  }
  uint8_t block[BLOCK_BYTES] = {0};
  replace(p, 18, block);
  for (int box = 0; box < 4; ++box) replace(s[box], 256, block);
}
