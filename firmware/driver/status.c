// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
#include "firmware/driver/status.h"

const char* vnpu_status_text(enum vnpu_status status) {
  switch (status) {
    case VNPU_OK:
      return "success";
    case VNPU_PENDING:
      return "not finished yet";
    case VNPU_BAD_ARGUMENT:
      return "an argument is out of range, misaligned or another client's";
    case VNPU_BUSY:
      return "still in use";
    case VNPU_NO_MEMORY:
      return "out of device memory";
    case VNPU_NO_DEVICE:
      return "no NPU answers at this address";
    case VNPU_UNKNOWN_DEVICE:
      return "the NPU has another version of the register map";
    case VNPU_BAD_PROGRAM:
      return "the program file is invalid";
    case VNPU_OTHER_HARDWARE:
      return "the program was compiled for other hardware";
    case VNPU_NO_CONSTANTS:
      return "the program's constants are absent";
    case VNPU_TIMEOUT:
      return "the NPU did not finish in time";
    case VNPU_DEVICE_FAULT:
      return "the NPU reported a fault";
    case VNPU_DEVICE_RESET:
      return "a reset of the NPU lost the job's state";
    case VNPU_CANCELLED:
      return "the job was cancelled";
  }
  return "unknown status";
}
