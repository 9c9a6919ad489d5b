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
  tls PT_TLS;
}

SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text .text.*) } > ddr :code
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > ddr :code
  .init_array : ALIGN(4) {
    __init_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array))
    __init_array_end = .;
    __fini_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*))) KEEP(*(.fini_array))
    __fini_array_end = .;
  } > ddr :code
  .data : ALIGN(64) { *(.data .data.* .sdata .sdata.*) } > ddr :data
  /* The one thread's own variables, such as errno. The linker gives .tbss no room, so .bss does. */
  .tdata : ALIGN(64) { __tls_base = .; *(.tdata .tdata.*) . = ALIGN(64); } > ddr :data :tls
  .tbss : ALIGN(64) { *(.tbss .tbss.*) } > ddr :data :tls
  .bss : ALIGN(64) {
    __bss_start = .;
    . += SIZEOF(.tbss);
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(4);
    __bss_end = .;
  } > ddr :data
  .stack (NOLOAD) : ALIGN(16) {
    . += 64K;
    __stack_top = .;
  } > ddr :data
  /* For malloc. */
  __heap_start = __stack_top;
  __heap_end = ORIGIN(ddr) + LENGTH(ddr);
  /DISCARD/ : { *(.eh_frame) }
}
