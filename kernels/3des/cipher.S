/* Triple DES in CBC mode.

   A half of the block is "turned": rotated left by one bit. The low six bits of its bytes are then the inputs of
   the even boxes S8, S6, S4 and S2, and after a rotation right by four those of the odd boxes S7, S5, S3 and S1.
   Without SBOX a half is also "spread" over 64 bits, one box's input to a byte, and the tables' entries are too.

   A half is kept XORed with the subkey of the next round that reads it, which takes the subkeys off the critical
   path. Between blocks these are first_keys. The permutations between the three passes cancel, and CBC chains the
   permuted blocks, since IP(p ^ c) = IP(p) ^ IP(c). */
#include "permutations.inc"
#include "rounds.inc"
#include "tables.h"

#define END (%rsp)          /* of the input */
#define DISTANCE 8(%rsp)    /* from the input to the output */
#define CHAIN 16(%rsp)      /* decryption: the previous ciphertext block */
#define NEXT_RIGHT 24(%rsp) /* the next input block, permuted */
#define NEXT_LEFT 32(%rsp)
#define FRAME_BYTES 40

/* Leaves %rbp at the input and %rsi at the IV. */
.macro enter_message
        .irp    saved, rbx, rbp, r12, r13, r14, r15
        push    %\saved
        .endr
        sub     $FRAME_BYTES, %rsp
        mov     CS_MESSAGE_IN(%rdi), %rbp
        mov     CS_MESSAGE_BYTES(%rdi), %rax
        add     %rbp, %rax
        mov     %rax, END
        mov     CS_MESSAGE_OUT(%rdi), %rax
        sub     %rbp, %rax
        mov     %rax, DISTANCE
        mov     CS_MESSAGE_NONCE(%rdi), %rsi
        prepare_rounds
.endm

.macro leave_message
        add     $FRAME_BYTES, %rsp
        .irp    saved, r15, r14, r13, r12, rbp, rbx
        pop     %\saved
        .endr
        ret
.endm

.macro rounds first, last
        .set    .Lround, \first
        .rept   \last - \first + 1
        round   .Lround
        .set    .Lround, .Lround + 1
        .endr
.endm

/* The state of a block of zeros. */
.macro clear_state
        mov     first_keys, RIGHT
        mov     first_keys + 8, LEFT
.endm

/* Permutes the block at %rsi for add_next. */
.macro read_next
        initial_permutation
        to_state si
        to_state di
        mov     STATE(si), NEXT_RIGHT
        mov     STATE(di), NEXT_LEFT
.endm

.macro add_next
        xor     NEXT_RIGHT, RIGHT
        xor     NEXT_LEFT, LEFT
.endm

/* Runs the three passes. The next block is permuted half-way, in issue slots that the rounds leave free. */
.macro three_passes
        rounds  0, 23
        lea     8(%rbp), %rsi
        read_next
        rounds  24, 47
.endm

/* %rcx = the block that the state stands for. */
.macro state_to_block
        mov     first_keys, STATE(cx)
        mov     first_keys + 8, STATE(dx)
        xor     RIGHT, STATE(cx)
        xor     LEFT, STATE(dx)
        to_turned cx
        to_turned dx
        final_permutation
.endm

/* Writes %rcx and moves on by one block. */
.macro write_and_repeat loop
        mov     DISTANCE, %rdx
        mov     %rcx, (%rbp, %rdx)
        add     $8, %rbp
        cmp     END, %rbp
        jne     \loop
.endm

/* c[i] = E3(D2(E1(p[i] ^ c[i - 1]))), where c[-1] is the nonce.
   void encrypt_message(const cs_message* message)
   The length is a positive multiple of 8. Reads 8 bytes past the input's end.
   %rbp is the current input block. rounds.inc names the other registers. */
function encrypt_message
        enter_message
        clear_state
        read_next
        add_next
        mov     %rbp, %rsi
        read_next
1:      add_next
        three_passes
        state_to_block
        write_and_repeat 1b
        leave_message
end_function encrypt_message

/* p[i] = D1(E2(D3(c[i]))) ^ c[i - 1], one block at a time.
   void decrypt_message(const cs_message* message)
   Bounds and registers as in encrypt_message. */
function decrypt_message
        enter_message
        mov     (%rsi), %rax
        mov     %rax, CHAIN
        mov     %rbp, %rsi
        read_next
1:      clear_state
        add_next
        three_passes
        state_to_block
        xor     CHAIN, %rcx
        mov     (%rbp), %rdx
        mov     %rdx, CHAIN
        write_and_repeat 1b
        leave_message
end_function decrypt_message
