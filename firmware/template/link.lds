/* The linker script. It goes through the C preprocessor, for the address map. */
#include "spec/address_map.h"

OUTPUT_ARCH(riscv)
ENTRY(_start)

MEMORY {
  ddr : ORIGIN = VNPU_DDR_BASE, LENGTH = 16M
}

PHDRS {
  code PT_LOAD FLAGS(5);
  data PT_LOAD FLAGS(6);
}

SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text .text.*) } > ddr :code
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > ddr :code
  .data : ALIGN(64) { *(.data .data.* .sdata .sdata.*) } > ddr :data
  .bss : ALIGN(4) {
    __bss_start = .;
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(4);
    __bss_end = .;
  } > ddr :data
  .stack (NOLOAD) : ALIGN(16) {
    . += 64K;
    __stack_top = .;
  } > ddr :data
  /DISCARD/ : { *(.eh_frame) }
}
