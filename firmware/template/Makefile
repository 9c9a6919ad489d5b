# make VNPU=/path/to/vnpu builds firmware.elf from every .c file here; make run boots it.

ifndef VNPU
ifneq ($(MAKECMDGOALS),clean)
$(error Say where vnpu's built source tree is: make VNPU=/path/to/vnpu)
endif
endif
VNPU_BUILD ?= $(VNPU)/build/release

CC = riscv64-unknown-elf-gcc
# With rv32imc_zicsr instead of the older ISA specification, GCC picks the wrong libgcc.
MACHINE = -misa-spec=2.2 -march=rv32imc -mabi=ilp32
CFLAGS = -std=c11 -ffreestanding -O2 -g -Wall -Wextra
INCLUDES = -I"$(VNPU)" -I"$(VNPU_BUILD)/generated"

# The library has the driver, the runtime and the board support. Only what you call is linked.
firmware.elf: start.S $(wildcard *.c *.h) link.ld
	$(CC) $(MACHINE) $(CFLAGS) $(INCLUDES) -nostdlib -T link.ld -Wl,--gc-sections \
	  $(filter %.S %.c,$^) "$(VNPU_BUILD)/firmware/libvnpu_rv32.a" -lgcc -o $@

link.ld: link.lds
	$(CC) $(INCLUDES) -E -P -undef -x c $< -o $@

run: firmware.elf
	"$(VNPU_BUILD)/bin/vnpu" boot $<

clean:
	rm -f firmware.elf link.ld

.PHONY: run clean
