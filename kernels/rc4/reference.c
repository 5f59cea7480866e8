/* RC4, one byte at a time. The key stream runs on from one message to the next. */
#include "ciphersim/kernel.h"

static uint8_t s[256];
static uint8_t i;
static uint8_t j;

static void swap(uint8_t* a, uint8_t* b) {
  const uint8_t held = *a;
  *a = *b;
  *b = held;
}

void cs_setup(const cs_call* call) {
  for (int at = 0; at < 256; ++at) s[at] = at;
  j = 0;
  for (int at = 0; at < 256; ++at) {
    j += s[at] + call->key[at % call->key_bytes];
    swap(&s[at], &s[j]);
  }
  i = 0;
  j = 0;
}

static uint8_t next_key_byte(void) {
  i += 1;
  j += s[i];
  swap(&s[i], &s[j]);
  return s[(s[i] + s[j]) % 256];
}

void cs_run(const cs_call* call) {
  for (const cs_message* message = call->messages; message < call->messages + call->message_count; ++message) {
    for (uint64_t at = 0; at < message->bytes; ++at) message->out[at] = message->in[at] ^ next_key_byte();
  }
}
