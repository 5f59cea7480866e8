/* Blowfish's key set-up, the same for both directions. Keys are whole 32-bit words. */
#include "ciphersim/kernel.h"
#include "tables.h"
#include "words.h"

_Alignas(1024) uint32_t sboxes[4 * 256];
uint32_t subkeys[18];

uint64_t replace_words(uint32_t* words, uint64_t count, uint64_t block);

void cs_setup(const cs_call* call) {
  memcpy(sboxes, initial_sboxes, sizeof sboxes);
  uint64_t at = 0;
  for (int word = 0; word < 18; ++word) {
    subkeys[word] = initial_subkeys[word] ^ load_be32(call->key + at);
    at = at + 4 < call->key_bytes ? at + 4 : 0;
  }
  const uint64_t block = replace_words(subkeys, 18, 0);
  replace_words(sboxes, sizeof sboxes / sizeof *sboxes, block);
}
