/* Assembler macros for kernels. */
#pragma once

#include "ciphersim/kernel.h"

/* Opens and closes a global function. */
.macro function name
        .text
        .globl  \name
        .type   \name, @function
        .p2align 6
\name:
.endm

.macro end_function name
        .size   \name, . - \name
.endm

/* Counts the instructions that follow under a class of the operation mix, up to the next tag or function.
   `class auto` goes back to judging each by its opcode. */
.macro class name
        .set    .Lcs_known, 0
        .irp    known, auto, branch, mov, memory, xbox, sbox, mult, rotate, logical, arith
        .ifc    \name, \known
        .set    .Lcs_known, 1
        .endif
        .endr
        .if     .Lcs_known == 0
        .error  "class \name is not one of auto, branch, mov, memory, xbox, sbox, mult, rotate, logical, arith"
        .endif
.Lcs_class\@:
        .pushsection .cs_classes, "", @progbits
        .quad   .Lcs_class\@
        .asciz  "\name"
        .popsection
.endm
