/* Blowfish's rounds: CBC in both directions, and the chain of encryptions in key set-up.
   F(x) = ((S0[byte 3 of x] + S1[byte 2]) ^ S2[byte 1]) + S3[byte 0], and P is the 18 subkeys.
   In every routine the halves are %ebx and %edx, and the rounds own %eax, %ecx and %r8 to %r11. */
#include "ciphersim/kernel.inc"

#define P(index) subkeys + 4 * (index)

/* Each variant defines three macros, which name a half by its register's letter, b or d:
     load_tables                         once per routine
     enter source                        before a round whose source is not the last round's target
     round source, target, key, aliased  target ^= key ^ F(source); with no key, target ^= F(source) */
#if CS_SBOX

.macro load_tables
        mov     $sboxes, %r8d
        mov     $sboxes + 1024, %r9d
        mov     $sboxes + 2048, %r10d
        mov     $sboxes + 3072, %r11d
.endm

.macro enter source
.endm

.macro round source, target, key, aliased
        cx.sbox $0, $3, $(\aliased), %r8, %e\source\()x, %eax
        cx.sbox $1, $2, $(\aliased), %r9, %e\source\()x, %ecx
        add     %ecx, %eax
        cx.sbox $2, $1, $(\aliased), %r10, %e\source\()x, %ecx
        xor     %ecx, %eax
        cx.sbox $3, $0, $(\aliased), %r11, %e\source\()x, %ecx
        add     %ecx, %eax
        .ifnb   \key
        xor     P(\key), %e\target\()x
        .endif
        xor     %eax, %e\target\()x
.endm

#else

.macro load_tables
.endm

/* F needs bytes 3 and 2 first, so they travel between rounds in %r8 and %r9. */
.macro enter source
        class   sbox
        mov     %e\source\()x, %r8d
        mov     %e\source\()x, %r9d
        shr     $24, %r8d
        shr     $16, %r9d
        movzbl  %r9b, %r9d
        class   auto
.endm

/* The target is copied and taken apart while F is under way, so its bytes 3 and 2 are ready two steps after F. */
.macro round source, target, key, aliased
        class   sbox
        mov     sboxes(,%r8,4), %eax
        mov     sboxes + 1024(,%r9,4), %ecx
        class   auto
        add     %ecx, %eax
        class   sbox
        movzbl  %\source\()h, %ecx
        mov     sboxes + 2048(,%rcx,4), %ecx
        class   auto
        xor     %ecx, %eax
        class   sbox
        movzbl  %\source\()l, %ecx
        mov     sboxes + 3072(,%rcx,4), %ecx
        class   auto
        add     %ecx, %eax
        .ifnb   \key
        xor     P(\key), %e\target\()x
        .endif
        class   sbox
        mov     %e\target\()x, %r8d
        mov     %e\target\()x, %ecx
        shr     $16, %ecx
        movzbl  %cl, %r9d
        xor     %eax, %r8d
        class   auto
        xor     %eax, %e\target\()x
        class   sbox
        shr     $16, %eax
        shr     $24, %r8d
        xor     %al, %r9b
        class   auto
.endm

#endif

/* The 16 rounds, with subkeys first + step, first + 2 * step, ... The caller adds the outer ones: two before, to
   %ebx (left) and %edx (right), and one after, to %edx. The result's left half is then %edx and its right half %ebx. */
.macro rounds first, step, aliased=0
        enter   b
        round   b, d, , \aliased
        .irp    number, 2, 4, 6, 8, 10, 12, 14
        round   d, b, (\first+\number*\step), \aliased
        round   b, d, (\first+(\number+1)*\step), \aliased
        .endr
        round   d, b, (\first+16*\step), \aliased
.endm

.macro load_half from, to
        mov     \from, \to
        bswap   \to
.endm

/* out[n] = E(in[n] ^ out[n - 1]), with out[-1] = nonce
   void encrypt_message(const cs_message* message); bytes is a positive multiple of 8.
   %rsi in, %rdi out, %rbp the end of in. Between blocks %edx ^ P[17] and %ebx are the last ciphertext. */
function encrypt_message
        push    %rbx
        push    %rbp
        load_tables
        mov     CS_MESSAGE_NONCE(%rdi), %rax
        mov     CS_MESSAGE_IN(%rdi), %rsi
        mov     CS_MESSAGE_BYTES(%rdi), %rbp
        mov     CS_MESSAGE_OUT(%rdi), %rdi
        add     %rsi, %rbp
        load_half (%rax), %edx
        load_half 4(%rax), %ebx
        xor     P(17), %edx
        .p2align 4
1:      load_half (%rsi), %eax          /* the subkeys join the plaintext, off the chain from block to block */
        load_half 4(%rsi), %ecx
        xor     P(17), %eax
        xor     P(0), %eax
        xor     P(1), %ecx
        xor     %ebx, %ecx
        mov     %eax, %ebx
        xor     %edx, %ebx
        mov     %ecx, %edx
        rounds  0, 1
        mov     P(17), %eax
        xor     %edx, %eax
        mov     %ebx, %ecx
        bswap   %eax
        bswap   %ecx
        mov     %eax, (%rdi)
        mov     %ecx, 4(%rdi)
        add     $8, %rsi
        add     $8, %rdi
        cmp     %rbp, %rsi
        jne     1b
        pop     %rbp
        pop     %rbx
        ret
end_function encrypt_message

/* out[n] = D(in[n]) ^ in[n - 1], with in[-1] = nonce
   void decrypt_message(const cs_message* message); bytes is a positive multiple of 8.
   %rsi in, %rdi out, %rbp the end of in, %r12 the address of the last ciphertext. */
function decrypt_message
        push    %rbx
        push    %rbp
        push    %r12
        load_tables
        mov     CS_MESSAGE_NONCE(%rdi), %r12
        mov     CS_MESSAGE_IN(%rdi), %rsi
        mov     CS_MESSAGE_BYTES(%rdi), %rbp
        mov     CS_MESSAGE_OUT(%rdi), %rdi
        add     %rsi, %rbp
        .p2align 4
1:      load_half (%rsi), %ebx
        load_half 4(%rsi), %edx
        xor     P(17), %ebx
        xor     P(16), %edx
        rounds  17, -1
        xor     P(0), %edx
        bswap   %edx
        bswap   %ebx
        xor     (%r12), %edx
        xor     4(%r12), %ebx
        mov     %edx, (%rdi)
        mov     %ebx, 4(%rdi)
        mov     %rsi, %r12
        add     $8, %rsi
        add     $8, %rdi
        cmp     %rbp, %rsi
        jne     1b
        pop     %r12
        pop     %rbp
        pop     %rbx
        ret
end_function decrypt_message

/* For each pair of words in turn: block = E(block), pair = block. Returns the last block.
   uint64_t replace_words(uint32_t* words, uint64_t count, uint64_t block); count is positive and even.
   A block's left half is its low 32 bits. The words are the subkeys or S-boxes that E itself reads, so SBOX is aliased
   here, and the tables are synchronised at the end. %rdi the next pair, %rsi the end. */
function replace_words
        push    %rbx
        load_tables
        lea     (%rdi,%rsi,4), %rsi
        mov     %edx, %ebx
        shr     $32, %rdx
        .p2align 4
1:      xor     P(0), %ebx
        xor     P(1), %edx
        rounds  0, 1, 1
        mov     %ebx, %ecx
        mov     P(17), %ebx
        xor     %edx, %ebx
        mov     %ecx, %edx
        mov     %ebx, (%rdi)
        mov     %ecx, 4(%rdi)
        add     $8, %rdi
        cmp     %rsi, %rdi
        jne     1b
#if CS_SBOX
        .irp    number, 0, 1, 2, 3
        cx.sboxsync $\number
        .endr
#endif
        shl     $32, %rdx
        lea     (%rbx,%rdx), %rax
        pop     %rbx
        ret
end_function replace_words
