/* Start-up code, and a model with an input and its golden output. */

        .section .text.start, "ax"
        .global _start
        .type _start,@function
_start: la sp, __stack_top
        la t0, trap
        csrw mtvec, t0
        la t0, __bss_start
        la t1, __bss_end
1:      bgeu t0, t1, 2f
        sw zero, 0(t0)
        addi t0, t0, 4
        j 1b
2:      call main
        li t0, 0x100000
        sw a0, 0(t0)
3:      j 3b
        .size _start, .-_start
        .section .blob,"a"
        .balign 4096
        .global model_file, model_input, model_golden
        .type model_file,@object
model_file: .incbin "sm8650.vnpu"
        .size model_file, .-model_file
        .balign 64
model_input: .incbin "input.raw"
        .size model_input, .-model_input
model_golden: .incbin "golden.raw"
        .size model_golden, .-model_golden
