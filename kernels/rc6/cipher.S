/* RC6-32/20 in CBC mode, one block at a time. Below, f(x) = x * (2x + 1) <<< 5 and S is round_keys.
   The round macros take 64-bit register names from r8 up and add the suffix d. */
#include "rotate.inc"

#define S(i) round_keys + 4 * (i)
#define ODD(i) odd_keys + 4 * (i)

/* word ^= product <<< 5. Leaves the low five bits of that rotated product in those of `product`, unless ROLX
   is used, which leaves `product` alone. */
.macro xor_product product, word
#if CS_ROLX
        cx.rolx $5, \product, \word
#elif NOROT
        class   rotate
        mov     \product, %ebx
        shr     $27, \product
        shl     $5, %ebx
        xor     \product, \word
        class   auto
        xor     %ebx, \word
#else
        rol     $5, \product
        xor     \product, \word
#endif
.endm

/* word += S[i], and factor = 2 * word + 1. The factor is made from the old word, so it does not wait for the sum. */
.macro add_key i, word, factor
        mov     ODD(\i), %e\factor
        lea     (%r\factor, %\word, 2), %e\factor
        add     S(\i), %\word\()d
.endm

/* a = ((a ^ f(b)) <<< f(d)) + S[2i] and c = ((c ^ f(d)) <<< f(b)) + S[2i + 1].
   Takes %eax = 2b + 1 and %ecx = 2d + 1, and leaves the same for the next round. */
.macro encrypt_round i, a, b, c, d
        imul    %\b\()d, %eax
        imul    %\d\()d, %ecx
        xor_product %eax, %\a\()d
        xor_product %ecx, %\c\()d
#if CS_ROLX
        class   rotate
        shr     $27, %ecx
        rotate_left_cl %\a\()d, %ebx
        xor     %ecx, %ecx
        cx.rolx $5, %eax, %ecx                  /* copies and rotates in one cycle */
#else
        rotate_left_cl %\a\()d, %ebx
        mov     %eax, %ecx
#endif
        rotate_left_cl %\c\()d, %ebx
        .if     \i < 20
        add_key (2*\i), \a, cx
        add_key (2*\i+1), \c, ax
        .else
        add     S(2 * \i), %\a\()d
        add     S(2 * \i + 1), %\c\()d
        .endif
.endm

/* void encrypt_message(const cs_message* message)
   out[n] = E(in[n] ^ out[n - 1]), with the nonce as out[-1]. message->bytes is a positive multiple of 16.
   %r8d to %r11d: the block. %rsi: in. %rdi: out. %rdx: the end of in. %eax, %ebx, %ecx: scratch. */
function encrypt_message
        push    %rbx
        mov     CS_MESSAGE_NONCE(%rdi), %rax
        mov     CS_MESSAGE_IN(%rdi), %rsi
        mov     CS_MESSAGE_BYTES(%rdi), %rdx
        mov     CS_MESSAGE_OUT(%rdi), %rdi
        add     %rsi, %rdx
        mov     (%rax), %r8d
        mov     4(%rax), %r9d
        mov     8(%rax), %r10d
        mov     12(%rax), %r11d
        .p2align 4
1:      xor     4(%rsi), %r9d
        xor     12(%rsi), %r11d
        add_key 0, r9, ax
        add_key 1, r11, cx
        xor     (%rsi), %r8d
        xor     8(%rsi), %r10d
        .irp    i, 1, 5, 9, 13, 17
        encrypt_round (\i), r8, r9, r10, r11
        encrypt_round (\i+1), r9, r10, r11, r8
        encrypt_round (\i+2), r10, r11, r8, r9
        encrypt_round (\i+3), r11, r8, r9, r10
        .endr
        add     S(42), %r8d
        add     S(43), %r10d
        mov     %r8d, (%rdi)
        mov     %r9d, 4(%rdi)
        mov     %r10d, 8(%rdi)
        mov     %r11d, 12(%rdi)
        add     $16, %rsi
        add     $16, %rdi
        cmp     %rdx, %rsi
        jne     1b
        pop     %rbx
        ret
end_function encrypt_message

/* word = (word - S[i]) >>> f(source), and result = f(source). */
.macro unrotate i, word, source, result
        lea     1(, %\source, 2), %ecx
        imul    %\source\()d, %ecx
        sub     S(\i), %\word\()d
#if NOROT
        class   rotate
        mov     %ecx, \result
        shr     $27, %ecx
        shl     $5, \result
        or      %ecx, \result
#else
        rol     $5, %ecx
        mov     %ecx, \result
#endif
        rotate_right_cl %\word\()d, %ebx
.endm

/* The inverse of encrypt_round. ROLX has nothing to shorten: f is needed as a count before it is needed in the XOR. */
.macro decrypt_round i, a, b, c, d
        unrotate (2*\i), \a, \d, %eax
        unrotate (2*\i+1), \c, \b, %ebp
        xor     %eax, %\c\()d
        xor     %ebp, %\a\()d
.endm

/* void decrypt_message(const cs_message* message)
   out[n] = D(in[n]) ^ in[n - 1], with the nonce as in[-1]. message->bytes is a positive multiple of 16.
   Registers as in encrypt_message. %r12: the address of in[n - 1]. %ebp: scratch. */
function decrypt_message
        push    %rbx
        push    %rbp
        push    %r12
        mov     CS_MESSAGE_NONCE(%rdi), %r12
        mov     CS_MESSAGE_IN(%rdi), %rsi
        mov     CS_MESSAGE_BYTES(%rdi), %rdx
        mov     CS_MESSAGE_OUT(%rdi), %rdi
        add     %rsi, %rdx
        .p2align 4
1:      mov     (%rsi), %r8d
        mov     8(%rsi), %r10d
        sub     S(42), %r8d
        sub     S(43), %r10d
        mov     4(%rsi), %r9d
        mov     12(%rsi), %r11d
        .irp    i, 17, 13, 9, 5, 1
        decrypt_round (\i+3), r11, r8, r9, r10
        decrypt_round (\i+2), r10, r11, r8, r9
        decrypt_round (\i+1), r9, r10, r11, r8
        decrypt_round (\i), r8, r9, r10, r11
        .endr
        sub     S(0), %r9d
        sub     S(1), %r11d
        xor     (%r12), %r8d
        xor     4(%r12), %r9d
        xor     8(%r12), %r10d
        xor     12(%r12), %r11d
        mov     %r8d, (%rdi)
        mov     %r9d, 4(%rdi)
        mov     %r10d, 8(%rdi)
        mov     %r11d, 12(%rdi)
        mov     %rsi, %r12
        add     $16, %rsi
        add     $16, %rdi
        cmp     %rdx, %rsi
        jne     1b
        pop     %r12
        pop     %rbp
        pop     %rbx
        ret
end_function decrypt_message
