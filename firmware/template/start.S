/* Start-up code: a stack, zeroed statics and a trap vector, then main. The loader has put .data
 * in place. */

        .section .text.start, "ax"
        .global _start
        .type _start, @function
_start:
        la      sp, __stack_top
        la      t0, board_trap
        csrw    mtvec, t0

        la      t0, __bss_start
        la      t1, __bss_end
1:      bgeu    t0, t1, 2f
        sw      zero, 0(t0)
        addi    t0, t0, 4
        j       1b

2:      call    main
        tail    board_exit
        .size _start, . - _start
