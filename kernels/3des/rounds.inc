/* The rounds of DES, with loads and with SBOX. cipher.S describes the state. Each version defines:

     STATE, RIGHT, LEFT   the prefix that gives a register the width of a half, and the halves' registers
     prepare_rounds       loads constants: the eight tables' addresses (%r8 to %r15), or a mask (%r15)
     to_state, to_turned  convert a half in place; they take registers without prefix, such as cx
     round n              round n, from 0 to 47; RIGHT and LEFT hold the halves between passes

   %rcx, %rdx, %rsi and %rdi are free between rounds. In `feistel`, `key` is the round's entry of round_keys, which
   takes x to its next subkey, and `last` marks the end of a pass, where the halves change registers. */
#pragma once

#include "rotate.inc"

#if CS_SBOX

#define STATE(name) %e##name
#define RIGHT %eax
#define LEFT %ebx

.macro prepare_rounds
        .irp    number, 8, 9, 10, 11, 12, 13, 14, 15
        mov     $turned_boxes + 1024 * (\number - 8), %r\number
        .endr
.endm

.macro to_state half
.endm

.macro to_turned half
.endm

/* y ^= f(x). The even boxes read x and the odd boxes x >>> 4. The even boxes come first and have the numbers
   with an SBox cache. The upper word of `key` takes x from the even boxes' subkey to the odd boxes'. */
.macro feistel x, y, key, last
        mov     \key + 4, %ecx
#if CS_RORX
        cx.rorx $4, \x, %ecx
#else
        xor     \x, %ecx
        rotate_right 4, %ecx, %edx
#endif
        cx.sbox $0, $0, $0, %r8, \x, %edx
        cx.sbox $1, $1, $0, %r9, \x, %esi
        xor     %esi, %edx
        cx.sbox $2, $2, $0, %r10, \x, %esi
        cx.sbox $3, $3, $0, %r11, \x, %edi
        xor     \y, %edx
        xor     %edi, %esi
        xor     %esi, %edx
        cx.sbox $4, $0, $0, %r12, %ecx, %esi
        cx.sbox $5, $1, $0, %r13, %ecx, %edi
        xor     %edi, %esi
        xor     %esi, %edx
        cx.sbox $6, $2, $0, %r14, %ecx, %esi
        .if     \last
        mov     \key, \y
        xor     \x, \y
        cx.sbox $7, $3, $0, %r15, %ecx, \x
        xor     %esi, \x
        xor     %edx, \x
        .else
        cx.sbox $7, $3, $0, %r15, %ecx, \y
        xor     %esi, \y
        xor     %edx, \y
        xor     \key, \x
        .endif
.endm

.macro round n
        .if     (\n) % 2 == 0
        feistel %eax, %ebx, round_keys+8*(\n), 0
        .else
        feistel %ebx, %eax, round_keys+8*(\n), ((\n)%16==15)
        .endif
.endm

#else

#define STATE(name) %r##name
#define RIGHT %rax
#define LEFT %r8

.macro prepare_rounds
        movabs  $0x3f3f3f3f3f3f3f3f, %r15
.endm

/* Spreads a half. This and to_turned overwrite %r10 and %r11. */
.macro to_state half
        class   xbox
        mov     %e\half, %r10d
        rotate_right 4, %r10d, %r11d
        class   xbox
        shl     $32, %r10
        or      %r10, %r\half
        and     %r15, %r\half
        class   auto
.endm

.macro to_turned half
        class   xbox
        mov     %r\half, %r10
        shr     $32, %r10
        rotate_left 4, %r10d, %r11d
        class   xbox
        or      %r10d, %e\half
        class   auto
.endm

#define BOX(byte, index) spread_boxes + 512 * byte(, index, 8)

/* y ^= f(x), with copies of x in %rax and %rbx, which become copies of y. Taking bytes from both ends needs only
   two instructions that yield no index. No two boxes set the same bit, so lea can stand for a mov and an xor. */
.macro feistel x, y, key, last
        class   sbox
        movzbl  %al, %esi
        movzbl  %ah, %edi
        shr     $16, %rax
        bswap   %rbx
        xor     BOX(0, %rsi), \y
        xor     BOX(1, %rdi), \y
        movzbl  %al, %esi
        movzbl  %ah, %edi
        mov     BOX(2, %rsi), %rcx
        xor     BOX(3, %rdi), %rcx
        movzbl  %bl, %esi
        movzbl  %bh, %edi
        mov     BOX(7, %rsi), %rdx
        xor     BOX(6, %rdi), %rdx
        shr     $24, %eax
        shr     $24, %ebx
        mov     BOX(5, %rax), %rsi
        mov     BOX(4, %rbx), %rdi
        class   logical
        xor     %rcx, \y
        xor     %rdx, \y
        .if     \last
        mov     \key, %rax
        xor     \x, %rax
        lea     (%rsi, %rdi), \x
        xor     \y, \x
        .else
        lea     (%rsi, %rdi), %rax
        lea     (%rsi, %rdi), %rbx
        xor     %rdi, %rsi
        xor     \y, %rax
        xor     \y, %rbx
        xor     %rsi, \y
        xor     \key, \x
        .endif
        class   auto
.endm

.macro round n
        .if     (\n) % 16 == 0
        mov     %rax, %rbx
        mov     %rax, %r9
        .endif
        .if     (\n) % 2 == 0
        feistel %r9, %r8, round_keys+8*(\n), 0
        .else
        feistel %r8, %r9, round_keys+8*(\n), ((\n)%16==15)
        .endif
.endm

#endif
