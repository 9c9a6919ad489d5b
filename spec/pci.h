/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
/* The NPU as a PCI function, which `vnpu serve` presents to a guest. It serves C and C++. */
#pragma once

/* The vendor number that QEMU's experimental devices use. No real device has these numbers. */
#define VNPU_PCI_VENDOR 0x1234
#define VNPU_PCI_DEVICE 0x4e50
#define VNPU_PCI_REVISION 1
#define VNPU_PCI_CLASS 0x120000 /* processing accelerator */

/* The registers of up to 16 cores, in 32-bit memory space. */
#define VNPU_PCI_REGISTER_BAR 0
#define VNPU_PCI_REGISTER_BAR_BYTES 0x20000

/* The simulator keeps the guest's clock in step through this BAR. Drivers must leave it alone. */
#define VNPU_PCI_ALARM_BAR 2
#define VNPU_PCI_ALARM_BAR_BYTES 0x1000
