/* MARS's sixteen keyed rounds. Round i expands a word x into three:

       P = (x <<< 13) * K[2i + 5]     R1 = P <<< 5     R = P <<< 10
       M = (x + K[2i + 4]) <<< R1     L = (S[(x + K[2i + 4]) mod 512] ^ R1 ^ R) <<< R

   In half of the rounds the next round waits for L, in the others only for R, so each half has its own code.
   Those that wait for L compute it as ((S[...] >>> 5) ^ P ^ R1) <<< (R + 5), which is one rotate sooner.
   S is read by plain loads in every variant: SBOX indexes by eight bits, and choosing a half of S takes longer
   than it saves. */
#pragma once

#include "rotate.inc"

#define K(i) round_keys + 4 * (i)
#define ADDEND(i) K(2 * (i) + 4)
#define MULTIPLIER(i) K(2 * (i) + 5)

#define M %esi
#define L %edi
#define P %ebp
#define P64 %rbp
#define INDEX %r9d /* between rounds: what the next look-up's index is taken from */
#define INDEX64 %r9
#define SPARE %r15d

/* word ^= value <<< count. May overwrite `value`. */
.macro xor_rotated count, value, word
#if CS_ROLX
        cx.rolx $(\count), \value, \word
#elif NOROT
        class   rotate
        mov     \value, SPARE
        shl     $(\count), \value
        shr     $(32 - (\count)), SPARE
        xor     \value, \word
        class   auto
        xor     SPARE, \word
#else
        rol     $(\count), \value
        xor     \value, \word
#endif
.endm

/* %ecx = PRODUCT = word * K[2i + 5]. PRODUCT is for xor_rotated, so without ROLX it is a second register. */
#if CS_ROLX
#define PRODUCT %ecx
#else
#define PRODUCT P
#endif
.macro multiply i, word
        mov     MULTIPLIER(\i), PRODUCT
        imul    \word, PRODUCT
#if !CS_ROLX
        mov     PRODUCT, %ecx
#endif
.endm

/* L = table[INDEX mod 512] */
.macro look_up table
        class   sbox
        and     $511, INDEX
        mov     \table(, INDEX64, 4), L
        class   auto
.endm

/* %cl = R + 5, modulo 32 */
.macro count_for_rotated_table
        class   rotate
        lea     (5 << 22)(P64), %ecx
        shr     $22, %ecx
        class   auto
.endm

/* From P in %ecx, and the table's entry in L: finishes L and M. R is XORed into `words`, which include L. */
.macro finish_from_product words:vararg
        rotate_left 5, %ecx, SPARE
        xor     %ecx, L
#if NOROT
        mov     %ecx, P
        rotate_left_cl M, SPARE
        class   rotate
        mov     P, %ecx
        shr     $27, P
        shl     $5, %ecx
        or      P, %ecx
        class   auto
#else
        rol     %cl, M
        rol     $5, %ecx
#endif
        .irp    word, \words
        xor     %ecx, \word
        .endr
        rotate_left_cl L, SPARE
.endm

/* Encryption. A round takes a = x <<< 13 and INDEX = x + K[2i + 4], and prepares the same from b for the next. */

/* b += L, c += M, d ^= R */
.macro encrypt_through_l i, a, b, c, d
        mov     MULTIPLIER(\i), P
        imul    \a, P
        mov     INDEX, M
        look_up sbox_right_5
        mov     ADDEND(\i + 1), INDEX
        add     \b, INDEX
        count_for_rotated_table
        xor     P, L
        rotate_left 5, P, SPARE
        xor     P, L
        rotate_left_cl L, SPARE
        add     L, \b
        add     L, INDEX
        rotate_left 13, \b, SPARE
        mov     P, %ecx
        rotate_left_cl M, SPARE
        add     M, \c
        xor_rotated 5, P, \d
.endm

/* b ^= R, c += M, d += L. The next multiplicand, (b ^ R) <<< 13, is computed as (b <<< 13) ^ (P <<< 23). */
.macro encrypt_through_r i, a, b, c, d
        multiply \i, \a
        mov     INDEX, M
        look_up sbox
        .if     \i < 15
        mov     \b, INDEX
        rotate_left 13, \b, SPARE
        xor_rotated 23, PRODUCT, \b
        finish_from_product INDEX, L
        add     ADDEND(\i + 1), INDEX
        .else
        xor_rotated 10, PRODUCT, \b
        finish_from_product L
        .endif
        add     M, \c
        add     L, \d
.endm

/* Decryption. A round takes a = x <<< 13 and leaves x there. */

/* b -= L, c -= M, d ^= R. Takes INDEX = a + (K[2i + 4] << 13), which has the index in bits 13 to 21. */
.macro decrypt_through_l i, a, b, c, d
        mov     MULTIPLIER(\i), P
        imul    \a, P
        class   sbox
        shr     $13, INDEX
        look_up sbox_right_5
        .if     \i > 8
        start_index (\i-1), \b
        .endif
        count_for_rotated_table
        mov     P, M
#if CS_ROLX
        cx.rolx $5, P, P
        xor     P, L
#else
        rotate_left 5, P, SPARE
        xor     P, M
        xor     M, L
#endif
        rotate_left_cl L, SPARE
        sub     L, \b
        .if     \i > 8
        sub     L, INDEX
        .endif
#if CS_ROLX
        xor     M, P                            /* R1 */
#endif
        rotate_right 13, \a, SPARE
        mov     ADDEND(\i), M
        add     \a, M
        mov     P, %ecx
        rotate_left_cl M, SPARE
        sub     M, \c
        xor_rotated 5, P, \d
.endm

.macro start_index i, word
        mov     ADDEND(\i), INDEX
        shl     $13, INDEX
        add     \word, INDEX
.endm

/* b ^= R, c -= M, d -= L */
.macro decrypt_through_r i, a, b, c, d
        multiply \i, \a
        xor_rotated 10, PRODUCT, \b
        rotate_right 13, \a, SPARE
        mov     ADDEND(\i), INDEX
        add     \a, INDEX
        mov     INDEX, M
        look_up sbox
        finish_from_product L
        sub     M, \c
        sub     L, \d
.endm

/* Four rounds from round i, in steps of `step`. The fourth word is in %r8d, since rotates need %ecx. */
.macro four_rounds round, i, step
        \round  (\i), %eax, %ebx, %edx, %r8d
        \round  (\i+\step), %ebx, %edx, %r8d, %eax
        \round  (\i+2*\step), %edx, %r8d, %eax, %ebx
        \round  (\i+3*\step), %r8d, %eax, %ebx, %edx
.endm

/* Both take and leave the words where mixing.inc has them. */
.macro encrypt_core
        mov     ADDEND(0), INDEX
        add     %eax, INDEX
        rotate_left 13, %eax, SPARE
        mov     %ecx, %r8d
        four_rounds encrypt_through_l, 0, 1
        four_rounds encrypt_through_l, 4, 1
        four_rounds encrypt_through_r, 8, 1
        four_rounds encrypt_through_r, 12, 1
        mov     %r8d, %ecx
.endm

.macro decrypt_core
        start_index 15, %eax
        mov     %ecx, %r8d
        four_rounds decrypt_through_l, 15, -1
        four_rounds decrypt_through_l, 11, -1
        four_rounds decrypt_through_r, 7, -1
        four_rounds decrypt_through_r, 3, -1
        mov     %r8d, %ecx
.endm
