#include "firmware/rv32/board.h"

static void print_character(char character) {
  while ((*board_register(VNPU_UART_BASE + VNPU_UART_STATUS) & VNPU_UART_STATUS_READY) == 0) {
  }
  *board_register(VNPU_UART_BASE + VNPU_UART_DATA) = (uint8_t)character;
}

void board_print(const char* text) {
  for (; *text != '\0'; ++text) {
    print_character(*text);
  }
}

void board_print_decimal(uint64_t value) {
  if (value >= 10) {
    board_print_decimal(value / 10);
  }
  print_character((char)('0' + (value % 10)));
}

void board_print_hex(uint32_t value) {
  board_print("0x");
  for (int shift = 28; shift >= 0; shift -= 4) {
    print_character("0123456789abcdef"[(value >> shift) % 16]);
  }
}

_Noreturn void board_exit(int code) {
  *board_register(VNPU_EXIT_BASE + VNPU_EXIT_CODE) = (uint32_t)code;
  for (;;) {
    __asm__ volatile("wfi");
  }
}
