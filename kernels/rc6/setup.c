/* RC6's key schedule, for cipher.S. */
#include "ciphersim/kernel.h"
#include "words.h"

enum { KEY_WORDS = 44, PASSES = 3 };

_Alignas(64) uint32_t round_keys[KEY_WORDS];
_Alignas(64) uint32_t odd_keys[KEY_WORDS]; /* 2 * round_keys + 1, for encryption */

void cs_setup(const cs_call* call) {
  uint32_t user[8] = {0};
  const uint64_t count = call->key_bytes / 4;
  memcpy(user, call->key, 16); /* fixed sizes, so that no library routine is called */
  if (count > 4) memcpy(user + 4, call->key + 16, 8);
  if (count > 6) memcpy(user + 6, call->key + 24, 8);
  for (uint32_t i = 0; i < KEY_WORDS; ++i) round_keys[i] = 0xb7e15163 + i * 0x9e3779b9;

  uint32_t a = 0;
  uint32_t b = 0;
  uint64_t j = 0;
  for (int pass = 0; pass < PASSES; ++pass) {
    for (int i = 0; i < KEY_WORDS; ++i) {
      a = round_keys[i] = rotate_left(round_keys[i] + a + b, 3);
      b = user[j] = rotate_left(user[j] + a + b, a + b);
      if (++j == count) j = 0;
    }
  }

  if (call->phase == CS_ENCRYPT) {
    for (int i = 0; i < KEY_WORDS; ++i) odd_keys[i] = 2 * round_keys[i] + 1;
  }
}
