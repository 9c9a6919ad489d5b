# `make` builds firmware.elf from every .c file here, and `make run` boots it. They use the
# installed vnpu that is on the PATH, or the built source tree that VNPU=/path/to/vnpu names.

ifdef VNPU
VNPU_BUILD ?= $(VNPU)/build/release
SIMULATOR = $(VNPU_BUILD)/bin/vnpu
INCLUDES = -I"$(VNPU)" -I"$(VNPU_BUILD)/generated"
LIBRARY = $(VNPU_BUILD)/firmware/libvnpu_rv32.a
else
SIMULATOR := $(shell realpath -q "$$(command -v vnpu)")
INSTALLED := $(shell dirname "$(SIMULATOR)")/..
INCLUDES = -I"$(INSTALLED)/include/vnpu"
LIBRARY = $(INSTALLED)/lib/vnpu/libvnpu_rv32.a
endif

CC = riscv64-unknown-elf-gcc

ifneq ($(MAKECMDGOALS),clean)
ifeq ($(shell $(CC) -print-file-name=picolibc.specs),picolibc.specs)
$(error Found no picolibc. On Debian, install picolibc-riscv64-unknown-elf)
endif
ifneq ($(shell test -f "$(LIBRARY)" && echo found),found)
$(error Found no libvnpu_rv32.a. Put an installed vnpu on the PATH, or name a source tree: make \
  VNPU=/path/to/vnpu. Either must have been built with riscv64-unknown-elf-gcc present)
endif
endif

# With rv32imac_zicsr instead of the older ISA specification, GCC picks the wrong libgcc.
MACHINE = -misa-spec=2.2 -march=rv32imac -mabi=ilp32
CFLAGS = -std=c11 -O2 -g -Wall -Wextra
# The console is the UART (libc.c). Semihosting serves fopen, time and the like.
LIBC = --specs=picolibc.specs --oslib=semihost -DWITH_LIBC

# The library has the driver, the runtime and the board support. Only what you call is linked.
firmware.elf: start.S $(wildcard *.c *.h) link.ld
	$(CC) $(MACHINE) $(CFLAGS) $(LIBC) $(INCLUDES) -nostartfiles -T link.ld \
	  $(filter %.S %.c,$^) "$(LIBRARY)" -o $@

link.ld: link.lds
	$(CC) $(INCLUDES) -E -P -undef -x c $< -o $@

run: firmware.elf
	"$(SIMULATOR)" boot $<

clean:
	rm -f firmware.elf link.ld

.PHONY: run clean
