/* Linked after a kernel's objects. */
        .text
        .globl  cs_kernel_text_end
cs_kernel_text_end:
