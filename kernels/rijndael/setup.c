/* The tables and the key expansion for cipher.S. A word is a column of the state, with row 0 in its low byte. */
#include "ciphersim/kernel.h"
#include "tables.h"
#include "words.h"

enum { ROUNDS = 10 };

_Alignas(1024) const uint32_t encrypt_tables[4][256] = ENCRYPT_TABLES;
_Alignas(1024) const uint32_t encrypt_last_tables[4][256] = ENCRYPT_LAST_TABLES;
_Alignas(1024) const uint32_t decrypt_tables[4][256] = DECRYPT_TABLES;
_Alignas(1024) const uint32_t decrypt_last_tables[4][256] = DECRYPT_LAST_TABLES;

/* In the order of use. For decryption, the columns of each key are in the order 0, 3, 2, 1. */
_Alignas(64) uint32_t round_keys[ROUNDS + 1][4];

_Alignas(64) static const uint8_t sbox[256] = SBOX;

/* SubWord(RotWord(word)). The byte table takes far fewer cache lines than the word tables would. */
static inline uint32_t substitute_rotated(uint32_t word) {
  return ((uint32_t)sbox[word & 255] << 24) | sbox[(word >> 8) & 255] | ((uint32_t)sbox[(word >> 16) & 255] << 8) |
         ((uint32_t)sbox[word >> 24] << 16);
}

/* InvMixColumns. The S-box cancels the inverse one that is built into the tables. */
static inline uint32_t unmix(uint32_t word) {
  return decrypt_tables[0][sbox[word & 255]] ^ decrypt_tables[1][sbox[(word >> 8) & 255]] ^
         decrypt_tables[2][sbox[(word >> 16) & 255]] ^ decrypt_tables[3][sbox[word >> 24]];
}

static inline void store_key(int round, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  round_keys[round][0] = a;
  round_keys[round][1] = b;
  round_keys[round][2] = c;
  round_keys[round][3] = d;
}

void cs_setup(const cs_call* call) {
  const int encrypts = call->phase == CS_ENCRYPT;
  uint32_t a = load_le32(call->key);
  uint32_t b = load_le32(call->key + 4);
  uint32_t c = load_le32(call->key + 8);
  uint32_t d = load_le32(call->key + 12);
  uint32_t constant = 1;
#pragma clang loop unroll(full)
  for (int round = 0; round <= ROUNDS; ++round) {
    if (encrypts) {
      store_key(round, a, b, c, d);
    } else if (round == 0 || round == ROUNDS) {
      store_key(ROUNDS - round, a, d, c, b);
    } else {
      store_key(ROUNDS - round, unmix(a), unmix(d), unmix(c), unmix(b));
    }
    a ^= constant ^ substitute_rotated(d);
    b ^= a;
    c ^= b;
    d ^= c;
    constant = (constant << 1) ^ (constant & 0x80 ? 0x11b : 0);
  }
}
