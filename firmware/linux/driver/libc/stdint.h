/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
/* The kernel has no C library. This folder has what the shared sources need of its headers. */
#ifndef VNPU_STDINT_H
#define VNPU_STDINT_H

#include <linux/limits.h>
#include <linux/types.h>

#define UINT32_MAX U32_MAX
#define UINT64_MAX U64_MAX
#define UINT64_C(value) U64_C(value)

#endif /* VNPU_STDINT_H */
