/* IDEA as Lai describes it, in CBC mode. */
#include <stddef.h>

#define BLOCK_BYTES 8
#include "cbc_reference.h"

static uint16_t encryption_keys[52];
static uint16_t decryption_keys[52];

/* Modulo 65537, with 0 standing for 65536. */
static uint16_t multiply(uint16_t a, uint16_t b) { return (uint64_t)(a ? a : 65536) * (b ? b : 65536) % 65537; }

/* a^65535, by Fermat's little theorem */
static uint16_t inverse(uint16_t a) {
  uint16_t power = 1;
  for (int bit = 0; bit < 16; ++bit) power = multiply(multiply(power, power), a);
  return power;
}

static void transform(uint8_t* block, const uint16_t* key) {
  uint16_t x[4];
  for (size_t at = 0; at < 4; ++at) x[at] = (block[2 * at] << 8) | block[(2 * at) + 1];
  for (int round = 0; round < 8; ++round, key += 6) {
    const uint16_t a = multiply(x[0], key[0]);
    const uint16_t b = x[1] + key[1];
    const uint16_t c = x[2] + key[2];
    const uint16_t d = multiply(x[3], key[3]);
    const uint16_t e = multiply(a ^ c, key[4]);
    const uint16_t f = multiply((b ^ d) + e, key[5]);
    const uint16_t g = e + f;
    x[0] = a ^ f;
    x[1] = c ^ f;
    x[2] = b ^ g;
    x[3] = d ^ g;
  }
  const uint16_t y[4] = {multiply(x[0], key[0]), x[2] + key[1], x[1] + key[2], multiply(x[3], key[3])};
  for (size_t at = 0; at < 4; ++at) {
    block[2 * at] = y[at] >> 8;
    block[(2 * at) + 1] = y[at];
  }
}

static void encrypt_block(uint8_t* block) { transform(block, encryption_keys); }
static void decrypt_block(uint8_t* block) { transform(block, decryption_keys); }

void cs_setup(const cs_call* call) {
  for (int at = 0; at < 52; ++at) { /* the key is rotated by 25 bits after every eight subkeys */
    encryption_keys[at] = 0;
    for (int bit = 0; bit < 16; ++bit) {
      const int from = ((25 * (at / 8)) + (16 * (at % 8)) + bit) % 128;
      encryption_keys[at] |= ((call->key[from / 8] >> (7 - (from % 8))) & 1) << (15 - bit);
    }
  }
  for (size_t round = 0; round <= 8; ++round) {
    const uint16_t* from = encryption_keys + (6 * (8 - round));
    uint16_t* to = decryption_keys + (6 * round);
    const int outer = round == 0 || round == 8;
    to[0] = inverse(from[0]);
    to[1] = -from[outer ? 1 : 2];
    to[2] = -from[outer ? 2 : 1];
    to[3] = inverse(from[3]);
    if (round < 8) {
      to[4] = from[-2];
      to[5] = from[-1];
    }
  }
}
