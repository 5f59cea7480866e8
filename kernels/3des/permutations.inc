/* The initial and final permutations of DES, with loads and with XBOX. Each version defines:

     initial_permutation   %edi and %esi = the turned left and right halves of IP(the block at %rsi)
     final_permutation     %rcx = the block, in memory's byte order, whose turned halves are %edx (left) and %ecx

   Both overwrite %rcx, %rdx, %rsi and %rdi. */
#pragma once

#include "rotate.inc"

#if CS_XBOX

/* result = `count` bytes of bits selected from source, one map to a byte. */
.macro permute maps, count, source, result, spare
        mov     \maps, \result
        cx.xbox $0, \result, \source, \result
        .irp    byte, 1, 2, 3, 4, 5, 6, 7
        .if     \byte < \count
        mov     \maps + 8 * \byte, \spare
        cx.xbox $\byte, \spare, \source, \spare
        or      \spare, \result
        .endif
        .endr
.endm

.macro initial_permutation
        mov     (%rsi), %rcx
        class   xbox
        permute initial_maps, 4, %rcx, %rsi, %rdx
        permute initial_maps+32, 4, %rcx, %rdi, %rdx
        class   auto
.endm

.macro final_permutation
        class   xbox
        shl     $32, %rdx
        or      %rcx, %rdx
        permute final_maps, 8, %rdx, %rcx, %rsi
        class   auto
.endm

#else

/* IP transposes the block's 8 x 8 bits, so every byte's image is one table's entry, shifted. */
.macro initial_permutation
        class   xbox
        movzbl  7(%rsi), %edx
        mov     initial_column(, %rdx, 8), %rdi
        .irp    byte, 6, 5, 4, 3, 2, 1, 0
        movzbl  \byte(%rsi), %edx
        mov     initial_column(, %rdx, 8), %rdx
        lea     (%rdx, %rdi, 2), %rdi
        .endr
        mov     %edi, %esi
        shr     $32, %rdi
        rotate_left 1, %esi, %edx
        rotate_left 1, %edi, %edx
.endm

/* Replaces a turned half by the images of its four bytes, which lie two bits apart. */
.macro transpose_half half, low, high
        rotate_right 1, %e\half, %esi
        class   xbox
        movzbl  \low, %esi
        movzbl  \high, %edi
        shr     $16, %e\half
        mov     final_column(, %rsi, 8), %rsi
        mov     final_column(, %rdi, 8), %rdi
        lea     (%rsi, %rdi, 4), %rsi
        movzbl  \low, %edi
        shr     $8, %e\half
        mov     final_column(, %rdi, 8), %rdi
        mov     final_column(, %r\half, 8), %r\half
        lea     (%rdi, %r\half, 4), %r\half
        shl     $4, %r\half
        or      %rsi, %r\half
.endm

.macro final_permutation
        transpose_half dx, %dl, %dh
        transpose_half cx, %cl, %ch
        lea     (%rdx, %rcx, 2), %rcx
        class   auto
.endm

#endif
