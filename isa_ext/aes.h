/* The steps of FIPS 197, for the AES instructions' semantics. Byte 4 * column + row of a register is the state's. */
#pragma once

#include "ciphersim/semantics.h"

/* Multiplies each of four bytes by x in GF(2^8). */
static uint32_t aes_double(uint32_t bytes) {
  return ((bytes & 0x7F7F7F7F) << 1) ^ (((bytes >> 7) & 0x01010101) * 0x1B);
}

static uint32_t aes_rotate(uint32_t word, int bytes) { return (word >> 8 * bytes) | (word << (32 - 8 * bytes)); }

/* The S-box or its inverse: an affine map of the inverse in GF(2^8), found from the powers of 3. */
static const uint8_t* aes_sbox(int inverse) {
  static uint8_t boxes[2][256];
  if (boxes[0][0] == 0) {
    uint8_t powers[256] = {1};
    for (int at = 1; at < 256; ++at) powers[at] = powers[at - 1] ^ aes_double(powers[at - 1]);
    boxes[0][0] = 0x63;
    for (int at = 0; at < 255; ++at) {
      const unsigned reciprocal = powers[255 - at];
      const unsigned spread =
          reciprocal ^ (reciprocal << 1) ^ (reciprocal << 2) ^ (reciprocal << 3) ^ (reciprocal << 4);
      boxes[0][powers[at]] = spread ^ (spread >> 8) ^ 0x63;
      boxes[1][boxes[0][powers[at]]] = powers[at];
    }
  }
  return boxes[inverse];
}

/* ShiftRows and SubBytes, or their inverses. */
static cs_xmm aes_shift_substitute(cs_xmm state, int inverse) {
  const uint8_t* box = aes_sbox(inverse);
  cs_xmm result;
  for (int at = 0; at < 16; ++at) result.u8[at] = box[state.u8[(at * (inverse ? 13 : 5)) % 16]];
  return result;
}

static cs_xmm aes_mix_columns(cs_xmm state) {
  for (int column = 0; column < 4; ++column) {
    const uint32_t word = state.u32[column];
    const uint32_t pairs = word ^ aes_rotate(word, 1);
    state.u32[column] = aes_double(pairs) ^ aes_rotate(word, 1) ^ aes_rotate(pairs, 2);
  }
  return state;
}

/* InvMixColumns is MixColumns after a multiplication by 4x^2 + 5. */
static cs_xmm aes_unmix_columns(cs_xmm state) {
  for (int column = 0; column < 4; ++column) {
    state.u32[column] ^= aes_double(aes_double(state.u32[column] ^ aes_rotate(state.u32[column], 2)));
  }
  return aes_mix_columns(state);
}

static cs_xmm aes_add_key(cs_xmm state, cs_xmm key) {
  return (cs_xmm){.u64 = {state.u64[0] ^ key.u64[0], state.u64[1] ^ key.u64[1]}};
}
