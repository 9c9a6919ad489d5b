// What picolibc needs of the board: the standard streams on the UART, and a way to exit.

#include <stdio.h>
#include <unistd.h>

#include "firmware/rv32/board.h"

static void await_uart(uint32_t status) {
  while ((*board_register(VNPU_UART_BASE + VNPU_UART_STATUS) & status) == 0) {
  }
}

static int put(char character, FILE* stream) {
  (void)stream;
  await_uart(VNPU_UART_STATUS_READY);
  *board_register(VNPU_UART_BASE + VNPU_UART_DATA) = (uint8_t)character;
  return (uint8_t)character;
}

static int get(FILE* stream) {
  (void)stream;
  await_uart(VNPU_UART_STATUS_RECEIVED);
  return (int)*board_register(VNPU_UART_BASE + VNPU_UART_DATA);
}

static FILE uart = FDEV_SETUP_STREAM(put, get, NULL, _FDEV_SETUP_RW);

FILE* const stdin = &uart;
FILE* const stdout = &uart;
FILE* const stderr = &uart;

void _exit(int code) { board_exit(code); }
