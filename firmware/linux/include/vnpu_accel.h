/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
/*
 * The ioctls of the vnpu driver, on /dev/accel/accelN.
 *
 * Each open file has a device address space of its own, and its jobs can reach nothing else.
 * DRM's own ioctls close buffers (DRM_IOCTL_GEM_CLOSE), and make and wait for sync objects
 * (DRM_IOCTL_SYNCOBJ_*). Neither can be exported. Unknown flags and padding must be zero.
 */
#ifndef VNPU_ACCEL_H
#define VNPU_ACCEL_H

#ifdef __KERNEL__
#include <uapi/drm/drm.h>
#else
#include <drm.h>
#endif

/*
 * DRM_IOCTL_VERSION gives these. A later minor version only adds ioctls, flags, and fields at the
 * end of a structure.
 */
#define DRM_VNPU_NAME "vnpu"
#define DRM_VNPU_MAJOR 1
#define DRM_VNPU_MINOR 0

/* The device's id registers, to compare with the fingerprint of a program. */
struct drm_vnpu_info {
	__u32 oldest_command_set;
	__u32 newest_command_set;
	__u32 vtcm_bytes;
	__u32 vector_units;
	__u32 dma_channels;
	__u32 accumulators;
	__u32 sparsity;
	__u32 cores;
	__u32 clock_khz;
	__u32 pad;
};

/* Jobs cannot write to the buffer. */
#define DRM_VNPU_BO_READ_ONLY 0x1

/* Makes a zeroed buffer, and maps it into the file's address space until it is closed. */
struct drm_vnpu_create_bo {
	__u64 size; /* in; it is rounded up to whole pages */
	__u32 flags; /* in: DRM_VNPU_BO_* */
	__u32 handle; /* out */
	__u64 address; /* out: as jobs see it; an unmapped page follows the buffer */
	__u64 mmap_offset; /* out: for mmap() of the file */
};

#define DRM_VNPU_PRIORITY_NORMAL 0
#define DRM_VNPU_PRIORITY_LOW 1
#define DRM_VNPU_PRIORITY_HIGH 2 /* needs CAP_SYS_NICE */
#define DRM_VNPU_PRIORITY_COUNT 3

#define DRM_VNPU_MAX_ARGUMENTS 4096
#define DRM_VNPU_MAX_BOS 4096
#define DRM_VNPU_MAX_IN_SYNCOBJS 64
/* A file that has so many unfinished jobs gets EBUSY for another. */
#define DRM_VNPU_MAX_JOBS 256

/*
 * Queues a job. A file's jobs of one priority run in order, and a running job is never preempted.
 */
struct drm_vnpu_submit {
	__u64 commands; /* a device address, aligned to 4, within one of the buffers */
	__u64 arguments; /* points to __u64 values, which load.argument reads */
	__u64 bo_handles; /* points to __u32 handles; the job keeps these buffers alive */
	__u64 in_syncobjs; /* points to __u32 handles; the job waits for their fences */
	__u32 command_bytes;
	__u32 argument_count;
	__u32 bo_count;
	__u32 in_syncobj_count;
	__u32 out_syncobj; /* gets the job's fence */
	__u32 vtcm_bytes; /* the job may use so many, from 0, on each core */
	__u32 cores; /* from 1 */
	__u32 priority; /* DRM_VNPU_PRIORITY_* */
	__u32 flags; /* none so far */
	__u32 pad;
};

/* Says how the job ended whose fence a sync object holds. Fails with EBUSY until it has. */
struct drm_vnpu_job_result {
	__u32 syncobj; /* in */
	__u32 pad;
	/* 0; -EIO after a fault; -ETIMEDOUT; or -ENODEV if the device was removed */
	__s32 error;
	__u32 fault; /* VNPU_FAULT_* */
	__u64 fault_address;
	__u64 fault_position; /* the command's offset in its stream */
	__u64 cycles; /* core cycles from the doorbell to the interrupt */
};

#define DRM_VNPU_INFO 0x00
#define DRM_VNPU_CREATE_BO 0x01
#define DRM_VNPU_SUBMIT 0x02
#define DRM_VNPU_JOB_RESULT 0x03

#define DRM_IOCTL_VNPU_INFO DRM_IOR(DRM_COMMAND_BASE + DRM_VNPU_INFO, struct drm_vnpu_info)
#define DRM_IOCTL_VNPU_CREATE_BO \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_VNPU_CREATE_BO, struct drm_vnpu_create_bo)
#define DRM_IOCTL_VNPU_SUBMIT DRM_IOW(DRM_COMMAND_BASE + DRM_VNPU_SUBMIT, struct drm_vnpu_submit)
#define DRM_IOCTL_VNPU_JOB_RESULT \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_VNPU_JOB_RESULT, struct drm_vnpu_job_result)

#endif /* VNPU_ACCEL_H */
