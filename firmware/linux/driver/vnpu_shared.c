// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
/* The register-level driver, which is the bare-metal firmware's own. */

#include "firmware/driver/dma.c"
#include "firmware/driver/events.c"
#include "firmware/driver/ring.c"
#include "firmware/driver/status.c"
#include "firmware/driver/system.c"
