// A start for your own firmware. Copy this folder, and see its Makefile.

#include "firmware/driver/device.h"
#include "firmware/rv32/board.h"

int main(void) {
  struct vnpu_device device;
  enum vnpu_status status = vnpu_probe(&device, &board_platform);
  if (status == VNPU_OK) {
    vnpu_set_watchdog(&device, 0);
    status = vnpu_power_up(&device);
  }
  board_print("bring-up: ");
  board_print(vnpu_status_text(status));
  board_print("\n");
  return (int)status;
}
