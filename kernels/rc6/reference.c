/* RC6-32/20 as its specification gives it. */
#define BLOCK_BYTES 16
#include "cbc_reference.h"
#include "words.h"

enum { ROUNDS = 20, KEY_WORDS = 2 * ROUNDS + 4 };

static uint32_t keys[KEY_WORDS];

void cs_setup(const cs_call* call) {
  uint32_t user[8] = {0};
  const uint64_t count = call->key_bytes / 4;
  for (uint64_t i = 0; i < count; ++i) user[i] = load_le32(call->key + 4 * i);
  keys[0] = 0xb7e15163;
  for (int i = 1; i < KEY_WORDS; ++i) keys[i] = keys[i - 1] + 0x9e3779b9;
  uint32_t a = 0;
  uint32_t b = 0;
  for (int step = 0; step < 3 * KEY_WORDS; ++step) {
    a = keys[step % KEY_WORDS] = rotate_left(keys[step % KEY_WORDS] + a + b, 3);
    b = user[step % count] = rotate_left(user[step % count] + a + b, a + b);
  }
}

static uint32_t f(uint32_t x) { return rotate_left(x * (2 * x + 1), 5); }

static void encrypt_block(uint8_t* block) {
  uint32_t a = load_le32(block);
  uint32_t b = load_le32(block + 4) + keys[0];
  uint32_t c = load_le32(block + 8);
  uint32_t d = load_le32(block + 12) + keys[1];
  for (size_t i = 1; i <= ROUNDS; ++i) {
    const uint32_t new_a = rotate_left(a ^ f(b), f(d)) + keys[2 * i];
    const uint32_t new_c = rotate_left(c ^ f(d), f(b)) + keys[2 * i + 1];
    a = b;
    b = new_c;
    c = d;
    d = new_a;
  }
  store_le32(block, a + keys[KEY_WORDS - 2]);
  store_le32(block + 4, b);
  store_le32(block + 8, c + keys[KEY_WORDS - 1]);
  store_le32(block + 12, d);
}

static void decrypt_block(uint8_t* block) {
  uint32_t a = load_le32(block) - keys[KEY_WORDS - 2];
  uint32_t b = load_le32(block + 4);
  uint32_t c = load_le32(block + 8) - keys[KEY_WORDS - 1];
  uint32_t d = load_le32(block + 12);
  for (size_t i = ROUNDS; i >= 1; --i) {
    const uint32_t old_a = rotate_right(d - keys[2 * i], f(c)) ^ f(a);
    const uint32_t old_c = rotate_right(b - keys[2 * i + 1], f(a)) ^ f(c);
    b = a;
    d = c;
    a = old_a;
    c = old_c;
  }
  store_le32(block, a);
  store_le32(block + 4, b - keys[0]);
  store_le32(block + 8, c);
  store_le32(block + 12, d - keys[1]);
}
