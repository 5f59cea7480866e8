/* IDEA in CBC mode. The rounds are the same in both directions.
   A block's four words are in %r8 to %r11, zero-extended; 16-bit arithmetic keeps them so. The rounds also own %eax,
   %edx, %r12 and %r13. Macros name those from %r8 on without a size, as in r8. */
#include "ciphersim/kernel.inc"

#define SUBKEY(index) subkeys + 4 * (index)

/* word = word * subkey modulo 65537, with 0 standing for 65536 */
.macro multiply word, key
        class   mult
#if CS_MULMOD
        mov     SUBKEY(\key), %eax
        cx.mulmod %eax, %\word\()d, %\word\()d
#else
        /* Shoup's method. The quotient is the high half of word * fraction, exactly, because the fraction's error
           times 65535 is below 1 / 65537. Modulo 65536 the remainder is then product - quotient. */
        mov     fractions + 4 * (\key), %eax
        mul     %\word\()d
        imul    SUBKEY(\key), %\word\()w
        sub     %dx, %\word\()w
        jz      .Lzero\@
.Lmultiplied\@:
        .subsection 1
        class   mult
        /* Either the result is 65536, or the word was. No fraction is a multiple of 2^17, so %eax is zero only in the
           second case. As 65536 is -1, the result is then 65537 - subkey. */
.Lzero\@:
        test    %eax, %eax
        jnz     .Lmultiplied\@
        inc     %\word\()d
        sub     SUBKEY(\key), %\word\()w
        jmp     .Lmultiplied\@
        .subsection 0
#endif
        class   auto
.endm

/* One round, without the exchange of b and c. The critical path, which runs through a, comes first in program order. */
.macro round a, b, c, d, key
        add     SUBKEY(\key+2), %\c\()w
        mov     %\c\()d, %r12d
        multiply \a, (\key)
        multiply \d, (\key+3)
        xor     %\a\()d, %r12d
        multiply r12, (\key+4)
        add     SUBKEY(\key+1), %\b\()w
        mov     %\b\()d, %r13d
        xor     %\d\()d, %r13d
        add     %r12w, %r13w
        multiply r13, (\key+5)
        xor     %r13d, %\a\()d
        add     %r13w, %r12w
        xor     %r12d, %\d\()d
        xor     %r13d, %\c\()d
        xor     %r12d, %\b\()d
.endm

/* Takes the words in %r8, %r9, %r10, %r11, and leaves them in %r8, %r10, %r9, %r11. */
.macro transform
        .irp    key, 0, 12, 24, 36
        round   r8, r9, r10, r11, \key
        round   r8, r10, r9, r11, (\key+6)
        .endr
        multiply r8, 48
        add     SUBKEY(49), %r10w
        add     SUBKEY(50), %r9w
        multiply r11, 51
.endm

/* Splits the big-endian block at `from` into four 32-bit registers. Overwrites %rax. */
.macro load_block from, a, b, c, d
        mov     \from, %rax
        bswap   %rax
        movzwl  %ax, \d
        mov     %eax, \c
        shr     $16, \c
        shr     $32, %rax
        movzwl  %ax, \b
        shr     $16, %eax
        .ifnc   \a, %eax
        mov     %eax, \a
        .endif
.endm

/* %rax = the bytes of the block that `transform` left. Overwrites %rcx. */
.macro join_block
        mov     %r8d, %eax
        mov     %r9d, %ecx
        shl     $16, %eax
        shl     $16, %ecx
        or      %r10d, %eax
        or      %r11d, %ecx
        shl     $32, %rax
        or      %rcx, %rax
        bswap   %rax
.endm

/* %rsi in, %rdi out, %rbp the end of in, %rbx the nonce's address */
.macro begin_message
        push    %rbx
        push    %rbp
        push    %r12
        push    %r13
        mov     CS_MESSAGE_NONCE(%rdi), %rbx
        mov     CS_MESSAGE_IN(%rdi), %rsi
        mov     CS_MESSAGE_BYTES(%rdi), %rbp
        mov     CS_MESSAGE_OUT(%rdi), %rdi
        add     %rsi, %rbp
.endm

/* Stores %rax, then goes back to `loop` or returns. */
.macro finish_block loop
        mov     %rax, (%rdi)
        add     $8, %rsi
        add     $8, %rdi
        cmp     %rbp, %rsi
        jne     \loop
        pop     %r13
        pop     %r12
        pop     %rbp
        pop     %rbx
        ret
.endm

/* out[n] = E(in[n] ^ out[n - 1]), with out[-1] = nonce
   void encrypt_message(const cs_message* message); bytes is a positive multiple of 8.
   Registers as in begin_message. Between blocks the last ciphertext stays where `transform` left it. */
function encrypt_message
        begin_message
        load_block (%rbx), %r8d, %r10d, %r9d, %r11d
        .p2align 4
1:      load_block (%rsi), %eax, %ebx, %ecx, %edx
        xor     %eax, %r8d
        xor     %edx, %r11d
        xor     %r10d, %ebx
        xor     %r9d, %ecx
        mov     %ebx, %r9d
        mov     %ecx, %r10d
        transform
        join_block
        finish_block 1b
end_function encrypt_message

/* out[n] = D(in[n]) ^ in[n - 1], with in[-1] = nonce
   void decrypt_message(const cs_message* message); bytes is a positive multiple of 8.
   Registers as in begin_message, with %rbx the address of the last ciphertext. */
function decrypt_message
        begin_message
        .p2align 4
1:      load_block (%rsi), %r8d, %r9d, %r10d, %r11d
        transform
        join_block
        xor     (%rbx), %rax
        mov     %rsi, %rbx
        finish_block 1b
end_function decrypt_message
