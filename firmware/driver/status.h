/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
#pragma once

#include "firmware/driver/platform.h"

// The status codes that the driver and the runtime return.

VNPU_BEGIN_C

enum vnpu_status {
  VNPU_OK,
  VNPU_PENDING,
  VNPU_BAD_ARGUMENT,
  VNPU_BUSY,
  VNPU_NO_MEMORY,
  VNPU_NO_DEVICE,
  VNPU_UNKNOWN_DEVICE,
  VNPU_BAD_PROGRAM,
  VNPU_OTHER_HARDWARE,
  VNPU_NO_CONSTANTS,
  VNPU_TIMEOUT,
  VNPU_DEVICE_FAULT,
  VNPU_DEVICE_RESET,
  VNPU_CANCELLED,
};

/// What a status means, as a phrase.
const char* vnpu_status_text(enum vnpu_status status);

VNPU_END_C
