/* MARS's unkeyed mixing rounds, the same in both directions.
   The words are in %eax, %ebx, %edx and %ecx, whose second bytes can be read directly; macros name them by their
   middle letter. %esi, %edi and %ebp are scratch. With SBOX, %r10 and %r11 hold the addresses of S0 and S1. */
#pragma once

#include "rotate.inc"

#define S0 sbox
#define S1 sbox + 1024

.macro load_table_addresses
#if CS_SBOX
        mov     $(S0), %r10d
        mov     $(S1), %r11d
#endif
.endm

/* b = (b ^ S0[a0]) + S1[a1], c += S0[a2], d ^= S1[a3], a >>>= 24, where a0 is the low byte of a. */
.macro forward_round a, b, c, d
#if CS_SBOX
        cx.sbox $0, $0, $0, %r10, %e\a\()x, %esi
        cx.sbox $1, $1, $0, %r11, %e\a\()x, %edi
        xor     %esi, %e\b\()x
        add     %edi, %e\b\()x
        cx.sbox $2, $2, $0, %r10, %e\a\()x, %esi
        cx.sbox $3, $3, $0, %r11, %e\a\()x, %edi
        add     %esi, %e\c\()x
        xor     %edi, %e\d\()x
        ror     $24, %e\a\()x
#else
        class   sbox
        movzbl  %\a\()l, %esi
        movzbl  %\a\()h, %edi
        xor     S0(, %rsi, 4), %e\b\()x
        add     S1(, %rdi, 4), %e\b\()x
#if NOROT
        mov     %e\a\()x, %edi
        shr     $16, %edi
        movzbl  %dil, %esi
        shr     $8, %edi
        class   rotate
        shl     $8, %e\a\()x
        or      %edi, %e\a\()x
#else
        ror     $16, %e\a\()x
        movzbl  %\a\()l, %esi
        movzbl  %\a\()h, %edi
        class   rotate
        ror     $8, %e\a\()x
#endif
        class   sbox
        add     S0(, %rsi, 4), %e\c\()x
        xor     S1(, %rdi, 4), %e\d\()x
        class   auto
#endif
.endm

/* b ^= S1[a0], c -= S0[a3], d = (d - S1[a2]) ^ S0[a1], a <<<= 24. */
.macro backward_round a, b, c, d
#if CS_SBOX
        cx.sbox $1, $0, $0, %r11, %e\a\()x, %esi
        cx.sbox $0, $3, $0, %r10, %e\a\()x, %edi
        xor     %esi, %e\b\()x
        sub     %edi, %e\c\()x
        cx.sbox $3, $2, $0, %r11, %e\a\()x, %esi
        cx.sbox $2, $1, $0, %r10, %e\a\()x, %edi
        sub     %esi, %e\d\()x
        xor     %edi, %e\d\()x
        rol     $24, %e\a\()x
#else
        class   sbox
        movzbl  %\a\()l, %esi
        xor     S1(, %rsi, 4), %e\b\()x
        movzbl  %\a\()h, %ebp
#if NOROT
        mov     %e\a\()x, %edi
        shr     $24, %edi
        sub     S0(, %rdi, 4), %e\c\()x
        class   rotate
        shr     $8, %e\a\()x
        shl     $24, %esi
        or      %esi, %e\a\()x
        class   sbox
        movzbl  %\a\()h, %esi
#else
        rol     $16, %e\a\()x
        movzbl  %\a\()h, %edi
        sub     S0(, %rdi, 4), %e\c\()x
        movzbl  %\a\()l, %esi
        class   rotate
        rol     $8, %e\a\()x
        class   sbox
#endif
        sub     S1(, %rsi, 4), %e\d\()x
        xor     S0(, %rbp, 4), %e\d\()x
        class   auto
#endif
.endm

.macro forward_mixing
        .rept   2
        forward_round a, b, d, c
        add     %ecx, %eax
        forward_round b, d, c, a
        add     %edx, %ebx
        forward_round d, c, a, b
        forward_round c, a, b, d
        .endr
.endm

.macro backward_mixing
        .rept   2
        backward_round a, b, d, c
        backward_round b, d, c, a
        sub     %ebx, %edx
        backward_round d, c, a, b
        sub     %eax, %ecx
        backward_round c, a, b, d
        .endr
.endm
