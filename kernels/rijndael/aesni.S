/* AES-128 in CBC mode with AES-NI.

   %xmm0 to %xmm10   the round keys    %rsi   input     %rcx   bytes left
   %xmm11 to %xmm15  blocks            %rdx   output */
#include "ciphersim/kernel.inc"

/* Leaves the nonce in %xmm15. */
.macro begin_message
        mov     CS_MESSAGE_IN(%rdi), %rsi
        mov     CS_MESSAGE_OUT(%rdi), %rdx
        mov     CS_MESSAGE_BYTES(%rdi), %rcx
        mov     CS_MESSAGE_NONCE(%rdi), %rax
        movdqu  (%rax), %xmm15
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
        movdqa  round_keys + 16 * \number(%rip), %xmm\number
        .endr
.endm

.macro advance bytes
        add     $\bytes, %rsi
        add     $\bytes, %rdx
        sub     $\bytes, %rcx
.endm

/* out[i] = E(in[i] ^ out[i - 1]), where out[-1] is the nonce
   void encrypt_message(const cs_message* message), for one or more whole blocks; registers as above

   The CBC chain is the ten round instructions alone: the next plaintext and the first key are folded into the last
   key, and taken out of a copy again to give the ciphertext. It reads one block past the input. */
function encrypt_message
        begin_message
        movdqa  (%rsi), %xmm11
        pxor    %xmm0, %xmm11
        pxor    %xmm11, %xmm15
        .p2align 4
1:      movdqa  16(%rsi), %xmm11
        pxor    %xmm0, %xmm11
        movdqa  %xmm10, %xmm12
        pxor    %xmm11, %xmm12
        .irp    number, 1, 2, 3, 4, 5, 6, 7, 8, 9
        aesenc  %xmm\number, %xmm15
        .endr
        aesenclast %xmm12, %xmm15
        pxor    %xmm15, %xmm11
        movdqa  %xmm11, (%rdx)
        advance 16
        jnz     1b
        ret
end_function encrypt_message

.macro on_each operation, key, blocks:vararg
        .irp    block, \blocks
        \operation \key, \block
        .endr
.endm

.macro decrypt_blocks blocks:vararg
        on_each pxor, %xmm0, \blocks
        .irp    number, 1, 2, 3, 4, 5, 6, 7, 8, 9
        on_each aesdec, %xmm\number, \blocks
        .endr
        on_each aesdeclast, %xmm10, \blocks
.endm

/* out[i] = D(in[i]) ^ in[i - 1], where in[-1] is the nonce
   void decrypt_message(const cs_message* message), for one or more whole blocks; registers as above

   Four blocks at a time, which is what fits beside the keys, then the rest singly. Passes are independent, so an
   out-of-order core overlaps them too. %xmm15 is the previous ciphertext. */
function decrypt_message
        begin_message
        sub     $64, %rcx
        jb      2f
        .p2align 4
1:      movdqa  (%rsi), %xmm11
        movdqa  16(%rsi), %xmm12
        movdqa  32(%rsi), %xmm13
        movdqa  48(%rsi), %xmm14
        decrypt_blocks %xmm11, %xmm12, %xmm13, %xmm14
        pxor    %xmm15, %xmm11
        pxor    (%rsi), %xmm12
        pxor    16(%rsi), %xmm13
        pxor    32(%rsi), %xmm14
        movdqa  48(%rsi), %xmm15
        movdqa  %xmm11, (%rdx)
        movdqa  %xmm12, 16(%rdx)
        movdqa  %xmm13, 32(%rdx)
        movdqa  %xmm14, 48(%rdx)
        advance 64
        jae     1b
2:      add     $64, %rcx
        jz      4f
3:      movdqa  (%rsi), %xmm11
        decrypt_blocks %xmm11
        pxor    %xmm15, %xmm11
        movdqa  (%rsi), %xmm15
        movdqa  %xmm11, (%rdx)
        advance 16
        jnz     3b
4:      ret
end_function decrypt_message
