/* Linked before a kernel's objects. The alignment keeps their addresses independent of the start-up code. */
        .text
        .p2align 12
        .globl  cs_kernel_text_begin
cs_kernel_text_begin:
