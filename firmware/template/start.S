/* Start-up code: a stack, a trap vector, zeroed statics and constructors, then main. The loader has
 * put .data in place. */

        .section .text.start, "ax"
        .global _start
        .type _start, @function
_start:
        la      sp, __stack_top
        la      tp, __tls_base
        la      t0, board_trap
        csrw    mtvec, t0

        la      t0, __bss_start
        la      t1, __bss_end
1:      bgeu    t0, t1, 2f
        sw      zero, 0(t0)
        addi    t0, t0, 4
        j       1b

2:      la      s0, __init_array_start
        la      s1, __init_array_end
3:      bgeu    s0, s1, 4f
        lw      t0, 0(s0)
        jalr    t0
        addi    s0, s0, 4
        j       3b

4:      li      a0, 0
        li      a1, 0
        call    main
#ifdef WITH_LIBC
        tail    exit
#else
        tail    board_exit
#endif
        .size _start, . - _start
