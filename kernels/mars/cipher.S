/* MARS in CBC mode, one block at a time. */
#include "core.inc"
#include "mixing.inc"

/* Saves the caller's registers, and sets %r12 = in, %r13 = out, %r14 = the end of in and %rsi = the nonce. */
.macro begin_message
        .irp    saved, %rbx, %rbp, %r12, %r13, %r14, %r15
        push    \saved
        .endr
        mov     CS_MESSAGE_IN(%rdi), %r12
        mov     CS_MESSAGE_OUT(%rdi), %r13
        mov     CS_MESSAGE_BYTES(%rdi), %r14
        mov     CS_MESSAGE_NONCE(%rdi), %rsi
        add     %r12, %r14
        load_table_addresses
.endm

.macro end_message
        .irp    saved, %r15, %r14, %r13, %r12, %rbp, %rbx
        pop     \saved
        .endr
        ret
.endm

/* Applies `operation` to four registers, with the four words at `offset` + `base` as its sources. */
.macro each_word operation, offset, base, first, second, third, fourth
        \operation \offset\base, \first
        \operation \offset + 4\base, \second
        \operation \offset + 8\base, \third
        \operation \offset + 12\base, \fourth
.endm

/* Stores a block, and goes back to `loop` if there is another. */
.macro next_block loop, first, second, third, fourth
        mov     \first, (%r13)
        mov     \second, 4(%r13)
        mov     \third, 8(%r13)
        mov     \fourth, 12(%r13)
        add     $16, %r12
        add     $16, %r13
        cmp     %r14, %r12
        jne     \loop
.endm

/* Decryption has the same shape as encryption once the words are taken in reverse. */
#define IN_ORDER %eax, %ebx, %edx, %ecx
#define REVERSED %ecx, %edx, %ebx, %eax

/* void encrypt_message(const cs_message* message)
   out[n] = E(in[n] ^ out[n - 1]), with the nonce as out[-1]. message->bytes is a positive multiple of 16.
   Uses every general register: see begin_message, mixing.inc and core.inc. */
function encrypt_message
        begin_message
        each_word mov, 0, (%rsi), IN_ORDER
        .p2align 4
1:      each_word xor, 0, (%r12), IN_ORDER
        each_word add, round_keys, , IN_ORDER
        forward_mixing
        encrypt_core
        backward_mixing
        each_word sub, round_keys+4*36, , IN_ORDER
        next_block 1b, IN_ORDER
        end_message
end_function encrypt_message

/* void decrypt_message(const cs_message* message)
   out[n] = D(in[n]) ^ in[n - 1], with the nonce as in[-1]. message->bytes is a positive multiple of 16.
   Registers as in encrypt_message. The top of the stack holds the address of in[n - 1]. */
function decrypt_message
        begin_message
        push    %rsi
        .p2align 4
1:      each_word mov, 0, (%r12), REVERSED
        each_word add, round_keys+4*36, , REVERSED
        forward_mixing
        decrypt_core
        backward_mixing
        each_word sub, round_keys, , REVERSED
        mov     (%rsp), %rsi
        mov     %r12, (%rsp)
        each_word xor, 0, (%rsi), REVERSED
        next_block 1b, REVERSED
        pop     %rsi
        end_message
end_function decrypt_message
