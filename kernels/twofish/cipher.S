/* Twofish in CBC mode, with g as four table look-ups. A round takes the words a, b, c, d to c', d', a, b:

       F0 = g(a) + g(b <<< 8) + K0        encrypting   c' = (c ^ F0) >>> 1    d' = (d <<< 1) ^ F1
       F1 = g(a) + 2 g(b <<< 8) + K1      decrypting   c' = (c <<< 1) ^ F0    d' = (d ^ F1) >>> 1

   The new word that ends in an XOR is ready a cycle before the one that ends in a rotate, so they are called `early`
   and `late` here. The keys are added to g(early) while g(late) is still on its way.

   Between blocks:  %ebx  early (b, or a when decrypting)    %r9d  the old early word (d, or c)
                    %eax  late (a, or b)                     %r8d  the old late word (c, or d)
   %ecx  g(early)    %r10d  g(late)    %rdi  input    %rbp  output    %r12-%r15  with SBOX, the tables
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
        add     %ecx, \f_early
        add     KEY(39 - 2 * \number), %ecx
        add     %r10d, \f_early
        lea     (%rcx, %r10, 2), \f_late
        .else
        mov     KEY(9 + 2 * \number), %esi
        lea     (%rsi, %rcx, 2), \f_early
        add     KEY(8 + 2 * \number), %ecx
        add     %r10d, \f_early
        lea     (%rcx, %r10), \f_late
        .endif
.endm

/* f ^= old <<< 1; `old` is overwritten */
.macro finish_early old, f
#if CS_ROLX
        class   rotate
        cx.rolx $1, \old, \f
        class   auto
#else
        rotate_left 1, \old, %esi
        xor     \old, \f
#endif
.endm

/* word = (word ^ other) >>> 1. With RORX, only one instruction waits for `other`. */
.macro finish_late other, word
#if CS_RORX
        rotate_right 1, \word, %esi
        class   rotate
        cx.rorx $1, \other, \word
        class   auto
#else
        xor     \other, \word
        rotate_right 1, \word, %esi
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

/* The new late word replaces the old one. */
.macro round decrypts, number, early, late, old_early, old_late, new_early
        g       (1-\decrypts), \early, %ecx, \new_early
        g       \decrypts, \late, %r10d, \new_early
        mix     \decrypts, \number, \new_early, %ecx
        finish_early \old_early, \new_early
        finish_late %ecx, \old_late
.endm

.macro rounds decrypts
        .irp    number, 0, 4, 8, 12
        round   \decrypts, \number, %ebx, %eax, %r9d, %r8d, %edx
        round   \decrypts, (\number+1), %edx, %r8d, %ebx, %eax, %r11d
        round   \decrypts, (\number+2), %r11d, %eax, %edx, %r8d, %r9d
        round   \decrypts, (\number+3), %r9d, %r8d, %r11d, %eax, %ebx
        .endr
.endm

#else

#define SAVED %rbx, %rbp, %r12
#define RESTORED %r12, %rbp, %rbx

/* result = g(%e?x <<< 8 * turn). The word moves to `copy`. */
.macro g turn, name, result, copy
        class   sbox
        movzbl  %\name\()l, %esi
        movzbl  %\name\()h, %edx
        mov     %e\name\()x, \copy
        shr     $16, %e\name\()x
        mov     g_tables + 1024 * \turn(, %rsi, 4), \result
        xor     g_tables + 1024 * (\turn + 1)(, %rdx, 4), \result
        movzbl  %\name\()l, %esi
        shr     $8, %e\name\()x
        xor     g_tables + 1024 * (\turn + 2)(, %rsi, 4), \result
        xor     g_tables + 1024 * ((\turn + 3) & 3)(, %r\name\()x, 4), \result
        class   auto
.endm

/* The new words are built in %ebx and %eax, whose second bytes have names. */
.macro round decrypts, number, old_early, old_late, early_copy, late_copy
        g       (1-\decrypts), b, %ecx, \early_copy
        g       \decrypts, a, %r10d, \late_copy
#if CS_RORX
        mov     \old_late, %eax
        mix     \decrypts, \number, %ebx, %ecx
        finish_early \old_early, %ebx
        finish_late %ecx, %eax
#else
        mix     \decrypts, \number, %ebx, %eax
        finish_early \old_early, %ebx
        finish_late \old_late, %eax
#endif
.endm

.macro rounds decrypts
        .irp    number, 0, 2, 4, 6, 8, 10, 12, 14
        round   \decrypts, \number, %r9d, %r8d, %r11d, %r12d
        round   \decrypts, (\number+1), %r11d, %r12d, %r9d, %r8d
        .endr
.endm

#endif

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
   The ciphertext passes to the next block in %ecx, %edx, %r10d and %r11d. */
function encrypt_message
        begin_message
        mov     (%rsi), %ecx
        mov     4(%rsi), %edx
        mov     8(%rsi), %r10d
        mov     12(%rsi), %r11d
        .p2align 4
1:      load_plaintext 1, %edx, %ebx
        load_plaintext 0, %ecx, %eax
        load_plaintext 3, %r11d, %r9d
        load_plaintext 2, %r10d, %r8d
        rounds  0
        store_ciphertext 1, %r9d, %edx
        store_ciphertext 0, %r8d, %ecx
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
        load_word 2, 4, %r9d
        load_word 3, 4, %r8d
        rounds  1
        mov     PREVIOUS_BLOCK, %rsi
        mov     %rdi, PREVIOUS_BLOCK
        store_plaintext 0, %r9d
        store_plaintext 1, %r8d
        store_plaintext 2, %ebx
        store_plaintext 3, %eax
        next_block 1b
end_function decrypt_message
