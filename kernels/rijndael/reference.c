/* AES-128 byte by byte, as in FIPS 197. Byte 4 * column + row of a block is that cell of the state. */
#define BLOCK_BYTES 16
#include "cbc_reference.h"
#include "tables.h"

enum { ROUNDS = 10 };

static const uint8_t sbox[256] = SBOX;
static const uint8_t inverse_sbox[256] = INVERSE_SBOX;
static uint8_t round_keys[ROUNDS + 1][BLOCK_BYTES];
static uint8_t product[16][256]; /* in GF(2^8) */

static uint8_t multiply(uint8_t a, uint8_t b) {
  uint8_t sum = 0;
  for (; a != 0; a >>= 1) {
    if (a & 1) sum ^= b;
    b = (uint8_t)((b << 1) ^ (b & 0x80 ? 0x1b : 0));
  }
  return sum;
}

void cs_setup(const cs_call* call) {
  for (int a = 0; a < 16; ++a) {
    for (int b = 0; b < 256; ++b) product[a][b] = multiply(a, b);
  }
  memcpy(round_keys[0], call->key, BLOCK_BYTES);
  uint8_t constant = 1;
  for (int round = 1; round <= ROUNDS; ++round) {
    const uint8_t* previous = round_keys[round - 1];
    uint8_t* key = round_keys[round];
    for (int at = 0; at < 4; ++at) key[at] = previous[at] ^ sbox[previous[12 + ((at + 1) % 4)]];
    key[0] ^= constant;
    for (int at = 4; at < BLOCK_BYTES; ++at) key[at] = previous[at] ^ key[at - 4];
    constant = multiply(2, constant);
  }
}

static void sub_bytes(uint8_t* state, const uint8_t* box) {
  for (int at = 0; at < BLOCK_BYTES; ++at) state[at] = box[state[at]];
}

/* Moves each row left by `step` times its number. */
static void shift_rows(uint8_t* state, int step) {
  uint8_t old[BLOCK_BYTES];
  memcpy(old, state, BLOCK_BYTES);
  for (int column = 0; column < 4; ++column) {
    for (int row = 0; row < 4; ++row) state[(4 * column) + row] = old[(4 * ((column + (step * row)) % 4)) + row];
  }
}

/* Multiplies each column by the circulant matrix whose first row is a, b, c, d. */
static void mix_columns(uint8_t* state, int a, int b, int c, int d) {
  for (uint8_t* column = state; column < state + BLOCK_BYTES; column += 4) {
    uint8_t old[4];
    memcpy(old, column, sizeof old);
    for (int row = 0; row < 4; ++row) {
      column[row] = product[a][old[row]] ^ product[b][old[(row + 1) % 4]] ^ product[c][old[(row + 2) % 4]] ^
                    product[d][old[(row + 3) % 4]];
    }
  }
}

static void encrypt_block(uint8_t* block) {
  xor_block(block, round_keys[0]);
  for (int round = 1; round <= ROUNDS; ++round) {
    sub_bytes(block, sbox);
    shift_rows(block, 1);
    if (round != ROUNDS) mix_columns(block, 2, 3, 1, 1);
    xor_block(block, round_keys[round]);
  }
}

static void decrypt_block(uint8_t* block) {
  for (int round = ROUNDS; round >= 1; --round) {
    xor_block(block, round_keys[round]);
    if (round != ROUNDS) mix_columns(block, 14, 11, 13, 9);
    shift_rows(block, 3);
    sub_bytes(block, inverse_sbox);
  }
  xor_block(block, round_keys[0]);
}
