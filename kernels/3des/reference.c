/* Three-key triple DES (EDE) as FIPS 46-3 describes it. Bit 1 of a value is its most significant. */
#include <stdbool.h>

#define BLOCK_BYTES 8
#include "cbc_reference.h"
#include "tables.h"
#include "words.h"

static uint64_t subkeys[3][16];
static uint32_t permuted_boxes[8][64]; /* P of each box's output, so that a round need not move single bits */

static uint64_t select_bits(uint64_t value, int width, const uint8_t* selection, int count) {
  uint64_t result = 0;
  for (int at = 0; at < count; ++at) result = result << 1 | (value >> (width - selection[at]) & 1);
  return result;
}

static uint64_t load_block(const uint8_t* bytes) { return (uint64_t)load_be32(bytes) << 32 | load_be32(bytes + 4); }

static void store_block(uint8_t* bytes, uint64_t block) {
  store_be32(bytes, block >> 32);
  store_be32(bytes + 4, block);
}

static uint64_t rotate_28(uint64_t half, int count) { return (half << count | half >> (28 - count)) & 0xfffffff; }

static void schedule(uint64_t key, uint64_t* subkey) {
  uint64_t halves = select_bits(key, 64, des_pc1, 56);
  uint64_t c = halves >> 28;
  uint64_t d = halves & 0xfffffff;
  for (int round = 0; round < 16; ++round) {
    c = rotate_28(c, des_key_shifts[round]);
    d = rotate_28(d, des_key_shifts[round]);
    subkey[round] = select_bits(c << 28 | d, 56, des_pc2, 48);
  }
}

void cs_setup(const cs_call* call) {
  for (size_t key = 0; key < 3; ++key) schedule(load_block(call->key + 8 * key), subkeys[key]);
  for (int box = 0; box < 8; ++box) {
    for (int input = 0; input < 64; ++input) {
      int row = (input >> 5) * 2 + (input & 1);
      int column = input >> 1 & 15;
      uint64_t output = des_s[64 * box + 16 * row + column];
      permuted_boxes[box][input] = select_bits(output << (28 - 4 * box), 32, des_p, 32);
    }
  }
}

static uint32_t cipher_function(uint32_t right, uint64_t subkey) {
  uint32_t result = 0;
  for (int box = 0; box < 8; ++box) {
    uint32_t expanded = rotate_left(right, 4 * box + 5); /* E: ends in bits 4 box to 4 box + 5, where 0 is 32 */
    result |= permuted_boxes[box][(expanded ^ subkey >> (42 - 6 * box)) & 63];
  }
  return result;
}

static uint64_t des(uint64_t block, const uint64_t* subkey, bool decrypt) {
  block = select_bits(block, 64, des_ip, 64);
  uint32_t left = block >> 32;
  uint32_t right = block;
  for (int round = 0; round < 16; ++round) {
    uint32_t next = left ^ cipher_function(right, subkey[decrypt ? 15 - round : round]);
    left = right;
    right = next;
  }
  return select_bits((uint64_t)right << 32 | left, 64, des_ip_inverse, 64);
}

static void encrypt_block(uint8_t* block) {
  store_block(block, des(des(des(load_block(block), subkeys[0], false), subkeys[1], true), subkeys[2], false));
}

static void decrypt_block(uint8_t* block) {
  store_block(block, des(des(des(load_block(block), subkeys[2], true), subkeys[1], false), subkeys[0], true));
}
