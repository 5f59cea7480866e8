/* AES-128 in CBC mode with T-tables. A round is

       new column j = key[j] ^ T0[row 0 of column j] ^ T1[row 1 of column j + 1] ^ T2[...] ^ T3[row 3 of column j + 3]

   Decryption is the equivalent inverse cipher, which reads columns j, j - 1, j - 2 and j - 3. It holds the columns in
   the order 0, 3, 2, 1, which makes its rounds the same code with other tables.

   %eax %ebx %ecx %edx   the columns        %rdi   input        %rsi        scratch
   %r8d to %r11d         the new columns    %rbp   output       %r12-%r15   with SBOX, T0 to T3 */
#include "ciphersim/kernel.inc"

/* In the red zone. */
#define INPUT_END -8(%rsp)
#define PREVIOUS_BLOCK -16(%rsp)

#if CS_SBOX

#define SAVED %rbx, %rbp, %r12, %r13, %r14, %r15
#define RESTORED %r15, %r14, %r13, %r12, %rbp, %rbx

/* sum ^= table[that row of column] */
.macro look_up number, table, row, column, sum
        class   sbox
        cx.sbox $\number, $\row, $0, \table, \column, %esi
        class   auto
        xor     %esi, \sum
.endm

/* Adds one row of the columns c0 to c3 to the sums s0 to s3. */
.macro add_row number, table, row, c0, c1, c2, c3, s0, s1, s2, s3
        look_up \number, \table, \row, \c0, \s0
        look_up \number, \table, \row, \c1, \s1
        look_up \number, \table, \row, \c2, \s2
        look_up \number, \table, \row, \c3, \s3
.endm

/* Starts two sums from the key and row 0. They share a load, since without table caches SBOX needs the load ports. */
.macro start_pair number, table, key, c0, c1, s0, s1, s1_wide
        mov     round_keys + \key(%rip), \s1_wide
        class   sbox
        cx.sbox $\number, $0, $0, \table, \c0, \s0
        class   auto
        xor     \s1, \s0
        shr     $32, \s1_wide
        look_up \number, \table, 0, \c1, \s1
.endm

.macro round number, c0, c1, c2, c3, s0, s1, s2, s3, s1_wide, s3_wide
        start_pair 0, %r12, (16*\number), \c0, \c1, \s0, \s1, \s1_wide
        start_pair 0, %r12, (16*\number+8), \c2, \c3, \s2, \s3, \s3_wide
        add_row 1, %r13, 1, \c1, \c2, \c3, \c0, \s0, \s1, \s2, \s3
        add_row 2, %r14, 2, \c2, \c3, \c0, \c1, \s0, \s1, \s2, \s3
        add_row 3, %r15, 3, \c3, \c0, \c1, \c2, \s0, \s1, \s2, \s3
.endm

/* Its tables have numbers of their own, so that T0 to T3 stay cached. They take turns in %r15. */
.macro last_round tables, c0, c1, c2, c3, s0, s1, s2, s3, s1_wide, s3_wide
        mov     $\tables, %r15d
        start_pair 4, %r15, 160, \c0, \c1, \s0, \s1, \s1_wide
        start_pair 4, %r15, 168, \c2, \c3, \s2, \s3, \s3_wide
        mov     $\tables + 1024, %r15d
        add_row 5, %r15, 1, \c1, \c2, \c3, \c0, \s0, \s1, \s2, \s3
        mov     $\tables + 2048, %r15d
        add_row 6, %r15, 2, \c2, \c3, \c0, \c1, \s0, \s1, \s2, \s3
        mov     $\tables + 3072, %r15d
        add_row 7, %r15, 3, \c3, \c0, \c1, \c2, \s0, \s1, \s2, \s3
.endm

.macro load_tables tables
        mov     $\tables, %r12d
        mov     $\tables + 1024, %r13d
        mov     $\tables + 2048, %r14d
.endm

/* The two sets of registers swap roles every round. */
#define THERE %eax, %ebx, %ecx, %edx, %r8d, %r9d, %r10d, %r11d, %r9, %r11
#define BACK %r8d, %r9d, %r10d, %r11d, %eax, %ebx, %ecx, %edx, %rbx, %rdx

.macro rounds tables, last_tables
        mov     $\tables + 3072, %r15d
        round   1, THERE
        .irp    number, 2, 4, 6, 8
        round   \number, BACK
        round   (\number+1), THERE
        .endr
        last_round \last_tables, BACK
.endm

#else

#define SAVED %rbx, %rbp
#define RESTORED %rbp, %rbx

/* sum ^= tables[row][byte] */
.macro look_up tables, row, byte, sum
        class   sbox
        movzbl  \byte, %esi
        xor     \tables + 1024 * \row(, %rsi, 4), \sum
        class   auto
.endm

/* Rows 0 to 2 of column %e?x go to three sums. Row 3 is left in %?h. */
.macro spread tables, name, sum0, sum1, sum2
        look_up \tables, 0, %\name\()l, \sum0
        look_up \tables, 1, %\name\()h, \sum1
        class   sbox
        shr     $16, %e\name\()x
        look_up \tables, 2, %\name\()l, \sum2
.endm

/* column = sum ^ T3[index]. Ending in this register saves a move: only these four have a second byte with a name. */
.macro finish tables, index, sum, column
        class   sbox
        mov     \tables + 1024 * 3(, \index, 4), \column
        class   auto
        xor     \sum, \column
.endm

.macro round number, tables
        mov     round_keys + 16 * \number(%rip), %r8d
        mov     round_keys + 16 * \number + 4(%rip), %r9d
        mov     round_keys + 16 * \number + 8(%rip), %r10d
        mov     round_keys + 16 * \number + 12(%rip), %r11d
        spread  \tables, a, %r8d, %r11d, %r10d
        spread  \tables, d, %r11d, %r10d, %r9d
        spread  \tables, c, %r10d, %r9d, %r8d
        spread  \tables, b, %r9d, %r8d, %r11d
        class   sbox
        movzbl  %ah, %esi
        shr     $8, %edx
        shr     $8, %ecx
        shr     $8, %ebx
        finish  \tables, %rdx, %r8d, %eax
        finish  \tables, %rcx, %r11d, %edx
        finish  \tables, %rbx, %r10d, %ecx
        finish  \tables, %rsi, %r9d, %ebx
.endm

.macro load_tables tables
.endm

.macro rounds tables, last_tables
        .irp    number, 1, 2, 3, 4, 5, 6, 7, 8, 9
        round   \number, \tables
        .endr
        round   10, \last_tables
.endm

#endif

/* Leaves the nonce's address in %rsi. */
.macro begin_message tables
        .irp    register, SAVED
        push    \register
        .endr
        mov     CS_MESSAGE_NONCE(%rdi), %rsi
        mov     CS_MESSAGE_OUT(%rdi), %rbp
        mov     CS_MESSAGE_BYTES(%rdi), %rax
        mov     CS_MESSAGE_IN(%rdi), %rdi
        add     %rdi, %rax
        mov     %rax, INPUT_END
        load_tables \tables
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

.macro store_block c0, c1, c2, c3
        mov     \c0, (%rbp)
        mov     \c1, 4(%rbp)
        mov     \c2, 8(%rbp)
        mov     \c3, 12(%rbp)
.endm

/* Two columns ^= plaintext ^ first key, with one instruction each on the CBC chain. */
.macro absorb offset, low, high
        mov     \offset(%rdi), %rsi
        xor     round_keys + \offset(%rip), %rsi
        xor     %esi, \low
        shr     $32, %rsi
        xor     %esi, \high
.endm

/* out[i] = E(in[i] ^ out[i - 1]), where out[-1] is the nonce
   void encrypt_message(const cs_message* message), for one or more whole blocks; registers as above */
function encrypt_message
        begin_message encrypt_tables
        mov     (%rsi), %eax
        mov     4(%rsi), %ebx
        mov     8(%rsi), %ecx
        mov     12(%rsi), %edx
        .p2align 4
1:      absorb  0, %eax, %ebx
        absorb  8, %ecx, %edx
        rounds  encrypt_tables, encrypt_last_tables
        store_block %eax, %ebx, %ecx, %edx
        next_block 1b
end_function encrypt_message

/* out[i] = D(in[i]) ^ in[i - 1], where in[-1] is the nonce
   void decrypt_message(const cs_message* message), for one or more whole blocks; registers as above */
function decrypt_message
        begin_message decrypt_tables
        mov     %rsi, PREVIOUS_BLOCK
        .p2align 4
1:      mov     (%rdi), %eax
        mov     12(%rdi), %ebx
        mov     8(%rdi), %ecx
        mov     4(%rdi), %edx
        xor     round_keys(%rip), %eax
        xor     round_keys + 4(%rip), %ebx
        xor     round_keys + 8(%rip), %ecx
        xor     round_keys + 12(%rip), %edx
        rounds  decrypt_tables, decrypt_last_tables
        mov     PREVIOUS_BLOCK, %rsi
        mov     %rdi, PREVIOUS_BLOCK
        xor     (%rsi), %eax
        xor     4(%rsi), %edx
        xor     8(%rsi), %ecx
        xor     12(%rsi), %ebx
        store_block %eax, %edx, %ecx, %ebx
        next_block 1b
end_function decrypt_message
