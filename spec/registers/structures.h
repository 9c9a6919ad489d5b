/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
/* The structures that the device reads from and writes to memory, for C and C++. They are
 * little-endian. Reserved fields and flags must be zero. */
#pragma once

/* NOLINTBEGIN(modernize-*, cppcoreguidelines-macro-usage): this header is also C */
#include <stdint.h>

#include "spec/registers/vnpu_registers.h"

#ifdef __cplusplus
#define VNPU_ASSERT_SIZE(name, bytes) static_assert(sizeof(struct name) == (bytes), #name)
#else
#define VNPU_ASSERT_SIZE(name, bytes) _Static_assert(sizeof(struct name) == (bytes), #name)
#endif

/* Indices of the queue and engine register blocks. */
#define VNPU_QUEUE_SEQUENCER 0u
#define VNPU_QUEUE_MATRIX 1u
#define VNPU_QUEUE_VECTOR(unit) (2u + (unit))
#define VNPU_QUEUE_DMA(channel) (VNPU_QUEUE_COUNT - VNPU_DMA_COUNT + (channel))

/* Add this to a register's offset to reach the same register of another core. */
#define VNPU_CORE_WINDOW(core) ((core)*VNPU_REGISTER_WINDOW_BYTES)

#define VNPU_RING_ALIGNMENT 64u
#define VNPU_VTCM_BASE_ALIGNMENT 2048u
#define VNPU_MAX_ARGUMENTS 4096u

/* Continue from the state in `context`, instead of from the first command. */
#define VNPU_JOB_FLAG_RESUME 0x1u

/* An entry of the job ring. `commands`, and every address that the commands use, is translated
 * through `page_table`. The other addresses are physical, so that a job cannot reach them. */
struct vnpu_job {
  uint64_t commands;       /* aligned to 4 bytes */
  uint64_t arguments;      /* an array of uint64_t, aligned to 8 bytes */
  uint64_t page_table;     /* the root, aligned to a page; 0 for no translation */
  uint64_t context;        /* a vnpu_context, aligned to 8 bytes; 0 forbids preemption */
  uint64_t tag;            /* copied to the completion record */
  uint32_t command_bytes;  /* the stream's length */
  uint32_t argument_count; /* at most VNPU_MAX_ARGUMENTS */
  uint32_t vtcm_base;      /* aligned to VNPU_VTCM_BASE_ALIGNMENT */
  uint32_t vtcm_bytes;     /* an access beyond them is an error */
  uint32_t flags;          /* VNPU_JOB_FLAG_* */
  uint16_t extra_cores;    /* following cores that also run it; if any, `context` must be 0 */
  uint16_t reserved;
};
VNPU_ASSERT_SIZE(vnpu_job, 64);

/* An entry of the completion ring. It is in memory before the job_done interrupt fires. */
struct vnpu_completion {
  uint64_t tag;
  uint64_t cycles;        /* core cycles from the job's start until this record was sent */
  uint64_t read_bytes;    /* of device memory, in that time */
  uint64_t write_bytes;   /* likewise */
  uint64_t fault_address; /* if faulted */
  uint32_t status;        /* VNPU_JOB_STATUS_* */
  uint32_t fault;         /* VNPU_FAULT_* */
  uint32_t position;      /* stream offset of the command that ended the job */
  uint32_t live_bytes;    /* if preempted: VTCM from vtcm_base for the runtime to save */
  uint64_t reserved;
};
VNPU_ASSERT_SIZE(vnpu_completion, 64);

/* What the sequencer saves at a preemption point. Arguments are read afresh on resuming. */
struct vnpu_context {
  int64_t registers[64];
  int64_t counters[64];
  uint64_t position; /* stream offset of the next command */
};
VNPU_ASSERT_SIZE(vnpu_context, 1032);

#define VNPU_DESCRIPTOR_ALIGNMENT 16u
#define VNPU_DESCRIPTOR_SOURCE_VTCM 0x1u      /* otherwise device memory */
#define VNPU_DESCRIPTOR_DESTINATION_VTCM 0x2u /* likewise */
#define VNPU_DESCRIPTOR_FILL 0x4u             /* the low half of `source` is a pattern */
#define VNPU_DESCRIPTOR_ORDERED 0x8u          /* start after the channel's earlier transfers end */
#define VNPU_DESCRIPTOR_PRIORITY_MASK 0x30u   /* as that of dma.copy */
#define VNPU_DESCRIPTOR_PRIORITY_SHIFT 4u
#define VNPU_DESCRIPTOR_DONE 0x80000000u /* set by the device when the transfer is complete */

/* A link of a DMA chain: `planes` x `rows` runs of `bytes` bytes, as dma.copy and dma.fill. */
struct vnpu_descriptor {
  uint64_t next;  /* 0 ends the chain */
  uint32_t flags; /* VNPU_DESCRIPTOR_* */
  uint32_t bytes; /* a transfer with any extent of 0 does nothing */
  uint32_t rows;
  uint32_t planes;
  uint64_t source;
  uint64_t destination;
  int32_t source_row_stride;
  int32_t source_plane_stride;
  int32_t destination_row_stride;
  int32_t destination_plane_stride;
  uint64_t reserved;
};
VNPU_ASSERT_SIZE(vnpu_descriptor, 64);

/* A page table has three levels, each a page of 512 entries of 64 bits, and maps 39-bit addresses.
 * A valid entry with READ or WRITE maps 4 KiB (level 0), 2 MiB (level 1) or 1 GiB (level 2, the
 * root), at a physical address aligned to that size. Any other valid entry points to the next
 * level. */
#define VNPU_PAGE_BYTES 4096u
#define VNPU_PAGE_LEVELS 3u
#define VNPU_PAGE_ENTRIES 512u
#define VNPU_PAGE_SHIFT(level) (12u + 9u * (level))
#define VNPU_PAGE_INDEX(address, level) (((address) >> VNPU_PAGE_SHIFT(level)) % VNPU_PAGE_ENTRIES)
#define VNPU_PAGE_VALID 0x1u
#define VNPU_PAGE_READ 0x2u
#define VNPU_PAGE_WRITE 0x4u
#define VNPU_PAGE_ADDRESS_MASK (~(uint64_t)(VNPU_PAGE_BYTES - 1u))
/* NOLINTEND(modernize-*, cppcoreguidelines-macro-usage) */
