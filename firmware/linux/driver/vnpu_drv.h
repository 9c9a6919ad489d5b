/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
/* What the files of the driver share. */
#ifndef VNPU_DRV_H
#define VNPU_DRV_H

#include <linux/atomic.h>
#include <linux/irqreturn.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#include <drm/drm_device.h>
#include <drm/drm_gem_shmem_helper.h>
#include <drm/drm_mm.h>
#include <drm/gpu_scheduler.h>

#include "firmware/driver/ring.h"
#include "firmware/linux/include/vnpu_accel.h"

/* What the device reads at bus addresses, and so no job can reach. */
struct vnpu_control {
	u8 ring[VNPU_RING_BYTES(1)];
	struct vnpu_descriptor scrub;
	u64 arguments[VNPU_MAX_ARGUMENTS];
};

struct vnpu_drm {
	struct drm_device drm;
	void __iomem *registers;
	struct vnpu_control *control;
	dma_addr_t control_address;

	struct drm_gpu_scheduler sched;
	/* Of the hardware's fences. */
	spinlock_t fence_lock;
	u64 fence_context;

	/* Guards the fields down to @removed, and every register but interrupt.state. */
	struct mutex lock;
	struct vnpu_device hw;
	struct vnpu_ring ring;
	struct vnpu_sched_job *running;
	u64 fence_seqno;
	/* The address space whose data VTCM holds, and how far that may reach. */
	u64 vtcm_owner;
	u32 vtcm_dirty_bytes;
	u32 vtcm_dirty_cores;
	bool ready; /* powered and set up */
	bool removed;

	/* For debugfs. The first four are 0 when no file is open and no job is left. */
	atomic_t vms;
	atomic_t tables;
	atomic_t bos;
	atomic_t jobs;
	atomic_t resets;
	atomic_t lost_interrupts;
};

#define to_vnpu(device) container_of(device, struct vnpu_drm, drm)

/* A device address space. Its file, its buffers and its jobs each hold a reference. */
struct vnpu_vm {
	struct kref ref;
	struct vnpu_drm *vdev;
	u64 id;
	dma_addr_t root;
	atomic_t jobs;

	/* Guards @addresses and @tables. */
	struct mutex lock;
	struct drm_mm addresses;
	struct xarray tables;
};

/* An open file. */
struct vnpu_client {
	struct vnpu_vm *vm;
	struct drm_sched_entity entities[DRM_VNPU_PRIORITY_COUNT];
	/* Keeps the jobs of an entity in the order of their fences. */
	struct mutex submit_lock;
};

struct vnpu_bo {
	struct drm_gem_shmem_object shmem;
	struct vnpu_vm *vm;
	struct drm_mm_node node;
	struct list_head orphan_link;
};

#define to_vnpu_bo(object) container_of(object, struct vnpu_bo, shmem.base)

/* The hardware's fence. It outlives its job, and so carries the result. */
struct vnpu_fence {
	struct dma_fence base;
	struct vnpu_completion completion;
	u64 cycles;
};

struct vnpu_sched_job {
	struct drm_sched_job base;
	struct vnpu_vm *vm;
	struct vnpu_job entry;
	u64 *arguments;
	struct drm_gem_object **bos;
	u32 bo_count;
	struct vnpu_fence *fence;
	/* Buffers that were freed while it ran, and that it might have been using. */
	struct list_head orphans;
};

/* vnpu_hw.c. Once the device is registered, all but the interrupt handler need the lock. */
int vnpu_hw_probe(struct vnpu_drm *vdev);
int vnpu_hw_start(struct vnpu_drm *vdev);
int vnpu_hw_stop(struct vnpu_drm *vdev);
void vnpu_hw_recover(struct vnpu_drm *vdev);
int vnpu_hw_run(struct vnpu_drm *vdev, const struct vnpu_sched_job *job);
bool vnpu_hw_collect(struct vnpu_drm *vdev, struct vnpu_fence *fence);
irqreturn_t vnpu_hw_irq(int irq, void *data);

/* vnpu_vm.c */
struct vnpu_vm *vnpu_vm_create(struct vnpu_drm *vdev);
struct vnpu_vm *vnpu_vm_get(struct vnpu_vm *vm);
void vnpu_vm_put(struct vnpu_vm *vm);
int vnpu_vm_map(struct vnpu_bo *bo, struct sg_table *pages, bool writable);
void vnpu_vm_unmap(struct vnpu_bo *bo);
void vnpu_vm_release_address(struct vnpu_bo *bo);

/* vnpu_gem.c */
struct drm_gem_object *vnpu_gem_create_object(struct drm_device *drm, size_t size);
void vnpu_bo_destroy(struct vnpu_bo *bo);
int vnpu_create_bo_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

/* vnpu_sched.c */
int vnpu_sched_init(struct vnpu_drm *vdev);
void vnpu_sched_remove(struct vnpu_drm *vdev);
irqreturn_t vnpu_sched_irq_thread(int irq, void *data);
struct vnpu_sched_job *vnpu_job_create(struct vnpu_vm *vm);
void vnpu_job_destroy(struct vnpu_sched_job *job);

/* vnpu_submit.c */
int vnpu_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file);
int vnpu_job_result_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif /* VNPU_DRV_H */
