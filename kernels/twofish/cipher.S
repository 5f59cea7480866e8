/* Twofish in CBC mode, with g as four table look-ups. A round takes the words a, b, c, d to c', d', a, b:

       F0 = g(a) + g(b <<< 8) + K0        encrypting   c' = (c ^ F0) >>> 1    d' = (d <<< 1) ^ F1
       F1 = g(a) + 2 g(b <<< 8) + K1      decrypting   c' = (c <<< 1) ^ F0    d' = (d ^ F1) >>> 1

   The new word that ends in an XOR is ready a cycle before the one that ends in a rotate, so they are called `early`
   and `late` here. The keys are added to g(early) while g(late) is still on its way.

   At the first round:  %ebx  early (b, or a when decrypting)    %edx  the old early word (d, or c)
                        %eax  late (a, or b)                     %ecx  the old late word (c, or d)
   %r8d  g(early)    %r9d  g(late)    %rdi  input    %rbp  output    %r12-%r15  with SBOX, the tables
   The others are scratch. */
#include "ciphersim/kernel.inc"
#include "rotate.inc"

#define KEY(number) subkeys + 4 * (number)(%rip)

/* In the red zone. */
#define INPUT_END -8(%rsp)
#define PREVIOUS_BLOCK -16(%rsp)

/* The pseudo-Hadamard transform and the round's keys: the parts of F that go to the new early and late words. */
.macro mix decrypts, number, f_early, f_late
        .if     \decrypts
        mov     KEY(38 - 2 * \number), \f_early
        add     %r8d, \f_early
        add     KEY(39 - 2 * \number), %r8d
        add     %r9d, \f_early
        lea     (%r8, %r9, 2), \f_late
        .else
        mov     KEY(9 + 2 * \number), %esi
        lea     (%rsi, %r8, 2), \f_early
        add     KEY(8 + 2 * \number), %r8d
        add     %r9d, \f_early
        lea     (%r8, %r9), \f_late
        .endif
.endm

/* word = (word <<< 1) ^ other, or with ROLX, other ^= word <<< 1. `word` arrives rotated by `twist`. */
.macro finish_early twist, other, word
#if CS_ROLX
        class   rotate
        cx.rolx $(1 + \twist), \word, \other
        class   auto
#else
        rotate_left (1+\twist), \word
        xor     \other, \word
#endif
.endm

/* word = (word ^ other) >>> 1. `word` arrives rotated by `twist`. With RORX, one instruction waits for `other`. */
.macro finish_late twist, other, word
#if CS_RORX
        rotate_right (1+\twist), \word
        class   rotate
        cx.rorx $1, \other, \word
        class   auto
#else
        .if     \twist
        untwist \word
        .endif
        xor     \other, \word
        rotate_right 1, \word
#endif
.endm

#if CS_SBOX

#define SAVED %rbx, %rbp, %r12, %r13, %r14, %r15
#define RESTORED %r15, %r14, %r13, %r12, %rbp, %rbx

/* result = g(word <<< 8 * turn) */
.macro g turn, word, result, spare
        class   sbox
        cx.sbox $0, $((0 - \turn) & 3), $0, %r12, \word, \result
        cx.sbox $1, $(1 - \turn), $0, %r13, \word, %esi
        class   auto
        xor     %esi, \result
        class   sbox
        cx.sbox $2, $(2 - \turn), $0, %r14, \word, \spare
        cx.sbox $3, $(3 - \turn), $0, %r15, \word, %esi
        class   auto
        xor     %esi, \spare
        xor     \spare, \result
.endm

.macro round decrypts, number, early, late, old_early, old_late, f_early
        g       (1-\decrypts), \early, %r8d, \f_early
        g       \decrypts, \late, %r9d, \f_early
        mix     \decrypts, \number, \f_early, %r8d
        finish_early 0, \f_early, \old_early
        finish_late 0, %r8d, \old_late
.endm

.macro rounds decrypts
#if CS_ROLX
        /* Each new early word is in its round's f_early. */
        .irp    number, 0, 4, 8, 12
        round   \decrypts, \number, %ebx, %eax, %edx, %ecx, %r10d
        round   \decrypts, (\number+1), %r10d, %ecx, %ebx, %eax, %r11d
        round   \decrypts, (\number+2), %r11d, %eax, %r10d, %ecx, %edx
        round   \decrypts, (\number+3), %edx, %ecx, %r11d, %eax, %ebx
        .endr
#else
        .irp    number, 0, 2, 4, 6, 8, 10, 12, 14
        round   \decrypts, \number, %ebx, %eax, %edx, %ecx, %r10d
        round   \decrypts, (\number+1), %edx, %ecx, %ebx, %eax, %r10d
        .endr
#endif
.endm

#else

#define SAVED %rbx, %rbp
#define RESTORED %rbp, %rbx

/* Bytes 0 and 1 of %e?x start result = g(%e?x <<< 8 * turn), and bytes 2 and 3 take their place.
   That leaves the word rotated by 16 until its next use. Without rotates it moves to `copy` instead. */
.macro g_low turn, name, result, copy
        class   sbox
        movzbl  %\name\()l, \result\()d
        movzbl  %\name\()h, %esi
#if NOROT
        mov     %e\name\()x, \copy
        shr     $16, %e\name\()x
#else
        rol     $16, %e\name\()x
#endif
        mov     g_tables + 1024 * \turn(, \result, 4), \result\()d
        xor     g_tables + 1024 * (\turn + 1)(, %rsi, 4), \result\()d
        class   auto
.endm

.macro g_high turn, name, result
        class   sbox
        movzbl  %\name\()l, %esi
        xor     g_tables + 1024 * (\turn + 2)(, %rsi, 4), \result\()d
        movzbl  %\name\()h, %esi
        xor     g_tables + 1024 * ((\turn + 3) & 3)(, %rsi, 4), \result\()d
        class   auto
.endm

.macro g_of_both decrypts, early, late, early_copy, late_copy
        g_low   (1-\decrypts), \early, %r8, \early_copy
        g_low   \decrypts, \late, %r9, \late_copy
        g_high  (1-\decrypts), \early, %r8
        g_high  \decrypts, \late, %r9
.endm

#if NOROT

/* The new words are built in %ebx and %eax. */
.macro round decrypts, number, old_early, old_late, early_copy, late_copy
        g_of_both \decrypts, b, a, \early_copy, \late_copy
        mix     \decrypts, \number, %ebx, %eax
        rotate_left 1, \old_early, %esi
        xor     \old_early, %ebx
        xor     \old_late, %eax
        rotate_right 1, %eax, %esi
.endm

.macro rounds decrypts
        .irp    number, 0, 2, 4, 6, 8, 10, 12, 14
        round   \decrypts, \number, %edx, %ecx, %r10d, %r11d
        round   \decrypts, (\number+1), %r10d, %r11d, %edx, %ecx
        .endr
.endm

#else

/* Undoes the rotate of g_low, so it counts as part of the look-ups. */
.macro untwist word
        class   sbox
        rol     $16, \word
        class   auto
.endm

/* The new words replace the old ones, because only these four registers have a second byte with a name. */
.macro round decrypts, number, twist, early, late, old_early, old_late
        g_of_both \decrypts, \early, \late
#if CS_ROLX
        mov     \old_early, %r10d
        mix     \decrypts, \number, \old_early, %r8d
        finish_early \twist, \old_early, %r10d
#else
        mix     \decrypts, \number, %r10d, %r8d
        finish_early \twist, %r10d, \old_early
#endif
        finish_late \twist, %r8d, \old_late
.endm

.macro rounds decrypts
        round   \decrypts, 0, 0, b, a, %edx, %ecx
        .irp    number, 1, 3, 5, 7, 9, 11, 13
        round   \decrypts, \number, 16, d, c, %ebx, %eax
        round   \decrypts, (\number+1), 16, b, a, %edx, %ecx
        .endr
        round   \decrypts, 15, 16, d, c, %ebx, %eax
        untwist %edx
        untwist %ecx
.endm

#endif /* NOROT */
#endif /* CS_SBOX */

/* Leaves the nonce's address in %rsi. */
.macro begin_message
        .irp    register, SAVED
        push    \register
        .endr
        mov     CS_MESSAGE_NONCE(%rdi), %rsi
        mov     CS_MESSAGE_OUT(%rdi), %rbp
        mov     CS_MESSAGE_BYTES(%rdi), %rax
        mov     CS_MESSAGE_IN(%rdi), %rdi
        add     %rdi, %rax
        mov     %rax, INPUT_END
#if CS_SBOX
        mov     $g_tables, %r12d
        mov     $g_tables + 1024, %r13d
        mov     $g_tables + 2048, %r14d
        mov     $g_tables + 3072, %r15d
#endif
.endm

.macro next_block loop
        add     $16, %rdi
        add     $16, %rbp
        cmp     INPUT_END, %rdi
        jne     \loop
        .irp    register, RESTORED
        pop     \register
        .endr
        ret
.endm

/* word = word `at` of the input ^ subkey `key` + `at` */
.macro load_word at, key, word
        mov     4 * \at(%rdi), \word
        xor     KEY(\key + \at), \word
.endm

.macro load_plaintext at, ciphertext, word
        load_word \at, 0, \word
        xor     \ciphertext, \word
.endm

.macro store_ciphertext at, word, ciphertext
        mov     KEY(4 + \at), \ciphertext
        xor     \word, \ciphertext
        mov     \ciphertext, 4 * \at(%rbp)
.endm

/* %rsi points to the previous ciphertext. */
.macro store_plaintext at, word
        xor     KEY(\at), \word
        xor     4 * \at(%rsi), \word
        mov     \word, 4 * \at(%rbp)
.endm

/* out[i] = E(in[i] ^ out[i - 1]), where out[-1] is the nonce
   void encrypt_message(const cs_message* message), for one or more whole blocks; registers as above
   The ciphertext passes to the next block in %r8d, %r9d, %r10d and %r11d. */
function encrypt_message
        begin_message
        mov     (%rsi), %r8d
        mov     4(%rsi), %r9d
        mov     8(%rsi), %r10d
        mov     12(%rsi), %r11d
        .p2align 4
1:      load_plaintext 1, %r9d, %ebx
        load_plaintext 0, %r8d, %eax
        load_plaintext 3, %r11d, %edx
        load_plaintext 2, %r10d, %ecx
        rounds  0
        store_ciphertext 1, %edx, %r9d
        store_ciphertext 0, %ecx, %r8d
        store_ciphertext 3, %ebx, %r11d
        store_ciphertext 2, %eax, %r10d
        next_block 1b
end_function encrypt_message

/* out[i] = D(in[i]) ^ in[i - 1], where in[-1] is the nonce
   void decrypt_message(const cs_message* message), for one or more whole blocks; registers as above */
function decrypt_message
        begin_message
        mov     %rsi, PREVIOUS_BLOCK
        .p2align 4
1:      load_word 0, 4, %ebx
        load_word 1, 4, %eax
        load_word 2, 4, %edx
        load_word 3, 4, %ecx
        rounds  1
        mov     PREVIOUS_BLOCK, %rsi
        mov     %rdi, PREVIOUS_BLOCK
        store_plaintext 0, %edx
        store_plaintext 1, %ecx
        store_plaintext 2, %ebx
        store_plaintext 3, %eax
        next_block 1b
end_function decrypt_message
