/* cs_run for a kernel that takes one message at a time. */
#include "ciphersim/kernel.h"

void encrypt_message(const cs_message* message);
void decrypt_message(const cs_message* message);

void cs_run(const cs_call* call) {
  for (const cs_message* message = call->messages; message < call->messages + call->message_count; ++message) {
    if (call->phase == CS_ENCRYPT) {
      encrypt_message(message);
    } else {
      decrypt_message(message);
    }
  }
}
