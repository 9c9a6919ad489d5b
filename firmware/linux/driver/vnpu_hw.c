// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
/* The device itself: the platform hooks of the shared driver, power, reset, and the ring. */

#include <linux/delay.h>
#include <linux/io.h>
#include <linux/ktime.h>
#include <linux/pci.h>

#include <drm/drm_print.h>

#include "vnpu_drv.h"

/* A job that faults completes too, so this one source is enough. */
#define VNPU_IRQ_SOURCES VNPU_INTERRUPT_STATE_JOB_DONE_MASK
#define VNPU_SCRUB_TIMEOUT_US 500000

#define control_address_of(vdev, member) \
	((vdev)->control_address + offsetof(struct vnpu_control, member))

static u32 vnpu_read_register(void *context, u32 offset)
{
	struct vnpu_drm *vdev = context;

	return readl(vdev->registers + offset);
}

static void vnpu_write_register(void *context, u32 offset, u32 value)
{
	struct vnpu_drm *vdev = context;

	writel(value, vdev->registers + offset);
}

static u64 vnpu_time_us(void *context)
{
	return ktime_to_us(ktime_get());
}

static void vnpu_delay_us(void *context, u32 duration_us)
{
	fsleep(duration_us);
}

/* Only the scrubbing of VTCM waits like this, and the hook may return early. */
static void vnpu_nap(void *context, u64 deadline_us)
{
	usleep_range(10, 20);
}

static void vnpu_memory_is_coherent(void *context, const void *start, size_t bytes)
{
}

static void vnpu_order_accesses(void *context)
{
	/* Orders accesses to the control memory and the page tables against those to registers. */
	mb();
}

static int vnpu_check(struct vnpu_drm *vdev, const char *what, enum vnpu_status status)
{
	if (status == VNPU_OK)
		return 0;

	drm_err(&vdev->drm, "%s: %s\n", what, vnpu_status_text(status));
	return status == VNPU_TIMEOUT ? -ETIMEDOUT : -EIO;
}

/* A job's pages are freed after this, so a device that will not reset loses its DMA. */
static int vnpu_hw_reset(struct vnpu_drm *vdev)
{
	struct pci_dev *pdev = to_pci_dev(vdev->drm.dev);
	int ret = vnpu_check(vdev, "reset", vnpu_reset(&vdev->hw));

	if (ret)
		pci_clear_master(pdev);
	else
		pci_set_master(pdev);
	return ret;
}

int vnpu_hw_probe(struct vnpu_drm *vdev)
{
	const struct vnpu_platform platform = {
		.context = vdev,
		.read_register = vnpu_read_register,
		.write_register = vnpu_write_register,
		.now_us = vnpu_time_us,
		.delay_us = vnpu_delay_us,
		.wait_for_interrupt = vnpu_nap,
		.clean_cache = vnpu_memory_is_coherent,
		.invalidate_cache = vnpu_memory_is_coherent,
		.barrier = vnpu_order_accesses,
	};

	if (vnpu_check(vdev, "probe", vnpu_probe(&vdev->hw, &platform)))
		return -ENODEV;

	/* The scheduler's timeout does the watchdog's work. */
	vnpu_set_watchdog(&vdev->hw, 0);
	/* Whatever an earlier driver left running, or in VTCM, goes with the power. */
	return vnpu_hw_stop(vdev);
}

/* Brings the device up from any state. Afterwards no earlier job accesses memory. */
int vnpu_hw_start(struct vnpu_drm *vdev)
{
	const struct vnpu_region ring = {
		.cpu = vdev->control->ring,
		.physical = control_address_of(vdev, ring),
		.bytes = sizeof(vdev->control->ring),
	};
	int ret;

	vdev->ready = false;
	ret = vnpu_check(vdev, "power up", vnpu_power_up(&vdev->hw));
	if (ret)
		return ret;

	ret = vnpu_hw_reset(vdev);
	if (ret)
		return ret;

	ret = vnpu_check(vdev, "ring", vnpu_ring_start(&vdev->ring, &vdev->hw, ring, 1));
	if (ret)
		return ret;

	vnpu_enable_iommu(&vdev->hw, 0);
	vnpu_enable_interrupts(&vdev->hw, VNPU_IRQ_SOURCES);
	vdev->ready = true;
	return 0;
}

int vnpu_hw_stop(struct vnpu_drm *vdev)
{
	int ret;

	vdev->ready = false;
	ret = vnpu_hw_reset(vdev);
	if (ret)
		return ret;

	ret = vnpu_check(vdev, "power down", vnpu_power_down(&vdev->hw));
	if (ret)
		return ret;

	vdev->vtcm_dirty_bytes = 0;
	vdev->vtcm_dirty_cores = 0;
	return 0;
}

/* If this fails, the next job tries again. */
void vnpu_hw_recover(struct vnpu_drm *vdev)
{
	atomic_inc(&vdev->resets);
	vnpu_hw_start(vdev);
}

/* Zeroes what the last address space left in VTCM, so that the next cannot read it. */
static int vnpu_hw_scrub(struct vnpu_drm *vdev)
{
	u32 core;

	for (core = 0; vdev->vtcm_dirty_bytes && core < vdev->vtcm_dirty_cores; core++) {
		const struct vnpu_device hw = vnpu_cores_of(&vdev->hw, core, 1);
		enum vnpu_status status;

		vdev->control->scrub = (struct vnpu_descriptor){
			.flags = VNPU_DESCRIPTOR_DESTINATION_VTCM | VNPU_DESCRIPTOR_FILL,
			.bytes = vdev->vtcm_dirty_bytes,
			.rows = 1,
			.planes = 1,
		};
		status = vnpu_dma_start(&hw, 0, control_address_of(vdev, scrub));
		if (status == VNPU_OK)
			status = vnpu_dma_wait(&hw, 0, VNPU_SCRUB_TIMEOUT_US);
		if (status != VNPU_OK) {
			vnpu_hw_recover(vdev);
			return vnpu_check(vdev, "scrub", status);
		}
		vnpu_take_interrupts(&hw, VNPU_INTERRUPT_STATE_DMA_DONE_MASK);
	}
	vdev->vtcm_dirty_bytes = 0;
	vdev->vtcm_dirty_cores = 0;
	return 0;
}

/* Starts a job on the idle device. */
int vnpu_hw_run(struct vnpu_drm *vdev, const struct vnpu_sched_job *job)
{
	struct vnpu_job entry = job->entry;
	int ret = 0;

	if (!vdev->ready)
		ret = vnpu_hw_start(vdev);
	if (!ret && vdev->vtcm_owner != job->vm->id)
		ret = vnpu_hw_scrub(vdev);
	if (ret)
		return ret;

	vdev->vtcm_owner = job->vm->id;
	vdev->vtcm_dirty_bytes = max(vdev->vtcm_dirty_bytes, entry.vtcm_bytes);
	vdev->vtcm_dirty_cores = max(vdev->vtcm_dirty_cores, entry.extra_cores + 1U);

	if (entry.argument_count)
		memcpy(vdev->control->arguments, job->arguments,
		       entry.argument_count * sizeof(u64));
	entry.arguments = control_address_of(vdev, arguments);
	entry.page_table = job->vm->root;

	/* The only invalidation: unmapping a buffer then needs neither the device nor its power. */
	vnpu_invalidate_iommu(&vdev->hw);
	return vnpu_check(vdev, "submit", vnpu_ring_submit(&vdev->ring, &entry));
}

/* Takes the result of the running job, if it has ended. */
bool vnpu_hw_collect(struct vnpu_drm *vdev, struct vnpu_fence *fence)
{
	if (!vnpu_ring_collect(&vdev->ring, &fence->completion))
		return false;

	fence->cycles = vnpu_ring_last_cycles(&vdev->ring);
	if (fence->completion.status != VNPU_JOB_STATUS_DONE) {
		/* The error block has the cause even if the record could not be written. */
		const struct vnpu_error error = vnpu_take_error(&vdev->hw);

		fence->completion.fault = error.fault;
		fence->completion.fault_address = error.address;
		fence->completion.position = error.position;
		vnpu_take_interrupts(&vdev->hw, VNPU_INTERRUPT_STATE_ERROR_MASK |
							VNPU_INTERRUPT_STATE_IOMMU_FAULT_MASK);
	}
	return true;
}

/* The interrupt block is always on, so a shared line may call this while the device sleeps. */
irqreturn_t vnpu_hw_irq(int irq, void *data)
{
	struct vnpu_drm *vdev = data;

	return vnpu_take_interrupts(&vdev->hw, VNPU_IRQ_SOURCES) ? IRQ_WAKE_THREAD : IRQ_NONE;
}
