/* cs_run for the reference of a block cipher: CBC without padding, with the nonce as the IV.
   The includer defines BLOCK_BYTES first, and the two functions declared here. */
#pragma once

#include <string.h>

#include "ciphersim/kernel.h"

static void encrypt_block(uint8_t* block);
static void decrypt_block(uint8_t* block);

static void xor_block(uint8_t* block, const uint8_t* other) {
  for (int at = 0; at < BLOCK_BYTES; ++at) block[at] ^= other[at];
}

void cs_run(const cs_call* call) {
  for (const cs_message* message = call->messages; message < call->messages + call->message_count; ++message) {
    const uint8_t* previous = message->nonce;
    for (uint64_t at = 0; at < message->bytes; at += BLOCK_BYTES) {
      uint8_t* block = memcpy(message->out + at, message->in + at, BLOCK_BYTES);
      if (call->phase == CS_ENCRYPT) {
        xor_block(block, previous);
        encrypt_block(block);
        previous = block;
      } else {
        decrypt_block(block);
        xor_block(block, previous);
        previous = message->in + at;
      }
    }
  }
}
