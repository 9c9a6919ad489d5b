// A start for your own firmware. Copy this folder, and see its Makefile.

#include <stdio.h>

#include "firmware/driver/device.h"
#include "firmware/rv32/board.h"

int main(void) {
  struct vnpu_device device;
  enum vnpu_status status = vnpu_probe(&device, &board_platform);
  if (status == VNPU_OK) {
    vnpu_set_watchdog(&device, 0);
    status = vnpu_power_up(&device);
  }
  printf("bring-up: %s\n", vnpu_status_text(status));
  return (int)status;
}
