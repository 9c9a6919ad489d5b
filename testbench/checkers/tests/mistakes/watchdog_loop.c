// Sleeps for 20 ms, and neither stops nor kicks the watchdog.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  board_sleep_until(board_now_us() + 20000);
  return 0;
}
