/* RC4's key stream. For each byte, modulo 256: i += 1; x = S[i]; j += x; y = S[j]; S[j] = x; S[i] = y; yield S[x + y].
   S has 32-bit entries. Byte-wide additions keep j and x + y in range without masks. */
#include "ciphersim/kernel.inc"

/* dest = S[index], for an index from 0 to 255 in a 64-bit register named by its letter */
.macro look_up index, dest
        class   sbox
#if CS_SBOX
        cx.sbox $0, $0, $1, %r11, %e\index\()x, \dest
#else
        mov     (%r11,%r\index\()x,4), \dest
#endif
        class   auto
.endm

/* Word `lane` of `vector` = S[%rdx]. Lane 0 comes first, and does not depend on the old vector. */
.macro gather lane, vector
#if CS_SBOX
        look_up d, %edx
        .if     \lane == 0
        movd    %edx, \vector
        .else
        pinsrw  $(\lane), %edx, \vector
        .endif
#else
        class   sbox
        .if     \lane == 0
        movd    (%r11,%rdx,4), \vector
        .else
        pinsrw  $(\lane), (%r11,%rdx,4), \vector
        .endif
        class   auto
#endif
.endm

/* Each variant reads a group's entries in its own way:
     begin_reads          before the first group
     read_ahead k, dest   dest = S[i + k], where i is that before the group, for k = 2 to 17 in turn */
#if CS_SBOX

/* %ebp holds four consecutive indices, one in each byte. */
.macro pack_indices offset
        mov     \offset, %ebp
        shr     $2, %ebp
        imul    $0x01010101, %ebp, %ebp
        add     $0x03020100, %ebp
.endm

.macro begin_reads
        class   sbox
        pack_indices %r8d
        class   auto
.endm

.macro read_ahead k, dest
        class   sbox
        .if     \k == 16
        pack_indices %r9d
        .elseif \k % 4 == 0
        add     $0x04040404, %ebp
        .endif
        cx.sbox $0, $(\k % 4), $1, %r11, %ebp, \dest
        class   auto
.endm

#else

.macro begin_reads
.endm

.macro read_ahead k, dest
        class   sbox
        .if     \k < 16
        mov     permutation + 4 * \k(%r8), \dest
        .else
        mov     permutation + 4 * (\k - 16)(%r9), \dest
        .endif
        class   auto
.endm

#endif

/* Step k of a group, from 1 to 16: swaps S[i], which is in register `x`, with S[j], and leaves x + y in %rdx.
   The next x is read before the swap, so that it need not wait to learn j. It is stale when j = i + 1; as S is a
   permutation, that is just when it equals y. */
.macro step k, x, next
        add     %\x\()l, %cl
        look_up c, %edx
        read_ahead (\k+1), %e\next\()x
        mov     %e\x\()x, (%r11,%rcx,4)
        .if     \k < 16
        mov     %edx, permutation + 4 * \k(%r8)
        .else
        mov     %edx, permutation(%r9)
        .endif
        cmp     %edx, %e\next\()x
        je      .Lstale\@
.Lfresh\@:
        add     %\x\()l, %dl
        .subsection 1
.Lstale\@:
        mov     %e\x\()x, %e\next\()x
        jmp     .Lfresh\@
        .subsection 0
.endm

/* One byte, at any i. */
.macro single_byte
        add     $4, %r8d
        and     $1020, %r8d
        class   sbox
        mov     permutation(%r8), %eax
        class   auto
        add     %al, %cl
        look_up c, %edx
        mov     %eax, (%r11,%rcx,4)
        mov     %edx, permutation(%r8)
        add     %al, %dl
        look_up d, %edx
        xor     (%rsi,%r10), %dl
        mov     %dl, (%rdi,%r10)
.endm

/* out = in ^ key stream, which runs on from the last call. Decryption is the same.
   void encrypt_message(const cs_message* message); bytes is at least 1.
   %rsi and %rdi the ends of in and out, %r10 minus the bytes left, %r11 S, %r8 4 * i, %rcx j, %eax and %ebx x in turn,
   %rdx y. Groups of 16 start where i is a multiple of 16; %r9 is 4 * i after the group, and %xmm0 and %xmm1 gather its
   even and odd bytes. */
function encrypt_message
        push    %rbx
        push    %rbp
        mov     CS_MESSAGE_IN(%rdi), %rsi
        mov     CS_MESSAGE_BYTES(%rdi), %r10
        mov     CS_MESSAGE_OUT(%rdi), %rdi
        add     %r10, %rsi
        add     %r10, %rdi
        neg     %r10
        mov     $permutation, %r11d
        movzbl  saved_i, %r8d
        movzbl  saved_j, %ecx
        shl     $2, %r8d

1:      test    $60, %r8b
        jnz     3f
        cmp     $-16, %r10
        jg      3f
        mov     permutation + 4(%r8), %eax
        begin_reads
        add     $15, %r10               /* negative while a whole group is left */
        .p2align 4
2:      lea     64(%r8), %r9d
        and     $1020, %r9d
        .irp    lane, 0, 1, 2, 3, 4, 5, 6, 7
        step    (2*\lane+1), a, b
        gather  \lane, %xmm0
        step    (2*\lane+2), b, a
        gather  \lane, %xmm1
        .endr
        mov     %r9d, %r8d
        movdqu  -15(%rsi,%r10), %xmm2
        psllw   $8, %xmm1
        pxor    %xmm0, %xmm2
        pxor    %xmm1, %xmm2
        movdqu  %xmm2, -15(%rdi,%r10)
        add     $16, %r10
        jl      2b
        sub     $15, %r10
        jz      4f

3:      single_byte
        inc     %r10
        jnz     1b

4:      shr     $2, %r8d
        mov     %r8b, saved_i
        mov     %cl, saved_j
        pop     %rbp
        pop     %rbx
        ret
end_function encrypt_message

        .globl  decrypt_message
        .set    decrypt_message, encrypt_message
