// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
/* The life of a job under drm_sched. One is on the device at a time. */

#include <linux/module.h>
#include <linux/pm_runtime.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include <drm/drm_managed.h>
#include <drm/drm_print.h>

#include "vnpu_drv.h"

static unsigned int timeout_ms = 2000;
module_param(timeout_ms, uint, 0444);
MODULE_PARM_DESC(timeout_ms, "A job that runs for longer is ended by a reset (0: never)");

#define to_vnpu_job(job) container_of(job, struct vnpu_sched_job, base)

static const char *vnpu_fence_name(struct dma_fence *fence)
{
	return DRM_VNPU_NAME;
}

static const struct dma_fence_ops vnpu_fence_ops = {
	.get_driver_name = vnpu_fence_name,
	.get_timeline_name = vnpu_fence_name,
};

/* Makes an empty job, which keeps the device awake until it is destroyed. */
struct vnpu_sched_job *vnpu_job_create(struct vnpu_vm *vm)
{
	struct vnpu_sched_job *job;
	int ret;

	job = kzalloc(sizeof(*job), GFP_KERNEL_ACCOUNT);
	if (!job)
		return ERR_PTR(-ENOMEM);

	/* The scheduler's callbacks may not allocate. */
	job->fence = kzalloc(sizeof(*job->fence), GFP_KERNEL_ACCOUNT);
	ret = job->fence ? pm_runtime_resume_and_get(vm->vdev->drm.dev) : -ENOMEM;
	if (ret) {
		kfree(job->fence);
		kfree(job);
		return ERR_PTR(ret);
	}

	job->vm = vnpu_vm_get(vm);
	INIT_LIST_HEAD(&job->orphans);
	atomic_inc(&vm->jobs);
	atomic_inc(&vm->vdev->jobs);
	return job;
}

void vnpu_job_destroy(struct vnpu_sched_job *job)
{
	struct vnpu_drm *vdev = job->vm->vdev;
	struct vnpu_bo *bo, *next;
	u32 i;

	if (job->base.s_fence)
		drm_sched_job_cleanup(&job->base);

	/* The fence of a job that never ran was never initialised. */
	if (job->fence->base.ops)
		dma_fence_put(&job->fence->base);
	else
		kfree(job->fence);

	list_for_each_entry_safe(bo, next, &job->orphans, orphan_link)
		vnpu_bo_destroy(bo);
	for (i = 0; i < job->bo_count; i++)
		drm_gem_object_put(job->bos[i]);
	kvfree(job->bos);
	kvfree(job->arguments);
	atomic_dec(&job->vm->jobs);
	vnpu_vm_put(job->vm);
	kfree(job);

	pm_runtime_mark_last_busy(vdev->drm.dev);
	pm_runtime_put_autosuspend(vdev->drm.dev);
	if (atomic_dec_and_test(&vdev->jobs))
		wake_up_var(&vdev->jobs);
}

/* For a job that the device has finished with. */
static void vnpu_sched_end_running(struct vnpu_drm *vdev, int error)
{
	/* The job may be freed as soon as the fence signals. */
	struct dma_fence *fence = dma_fence_get(&vdev->running->fence->base);

	lockdep_assert_held(&vdev->lock);

	vdev->running = NULL;
	if (error)
		dma_fence_set_error(fence, error);
	dma_fence_signal(fence);
	dma_fence_put(fence);
}

/* Goes by the ring, since an interrupt may be spurious, late or lost. */
static bool vnpu_sched_retire(struct vnpu_drm *vdev)
{
	struct vnpu_fence *fence = vdev->running ? vdev->running->fence : NULL;

	if (!fence || !vnpu_hw_collect(vdev, fence))
		return false;

	vnpu_sched_end_running(vdev, fence->completion.status == VNPU_JOB_STATUS_DONE ? 0 : -EIO);
	return true;
}

irqreturn_t vnpu_sched_irq_thread(int irq, void *data)
{
	struct vnpu_drm *vdev = data;

	guard(mutex)(&vdev->lock);

	vnpu_sched_retire(vdev);
	return IRQ_HANDLED;
}

static struct dma_fence *vnpu_sched_run_job(struct drm_sched_job *base)
{
	struct vnpu_sched_job *job = to_vnpu_job(base);
	struct vnpu_drm *vdev = job->vm->vdev;
	int ret;

	guard(mutex)(&vdev->lock);

	ret = vdev->removed ? -ENODEV : vnpu_hw_run(vdev, job);
	if (ret)
		return ERR_PTR(ret);

	dma_fence_init(&job->fence->base, &vnpu_fence_ops, &vdev->fence_lock, vdev->fence_context,
		       ++vdev->fence_seqno);
	vdev->running = job;
	return dma_fence_get(&job->fence->base);
}

static enum drm_gpu_sched_stat vnpu_sched_timedout_job(struct drm_sched_job *base)
{
	struct vnpu_sched_job *job = to_vnpu_job(base);
	struct vnpu_drm *vdev = job->vm->vdev;
	struct drm_gpu_scheduler *sched = &vdev->sched;

	/*
	 * No other job is on the device, so drm_sched_stop() has nothing to save. This one goes
	 * back on the list from which the scheduler took it, and ends as any other does.
	 */
	drm_sched_wqueue_stop(sched);
	spin_lock(&sched->job_list_lock);
	list_add(&base->list, &sched->pending_list);
	spin_unlock(&sched->job_list_lock);

	mutex_lock(&vdev->lock);
	if (vdev->running == job) {
		if (vnpu_sched_retire(vdev)) {
			atomic_inc(&vdev->lost_interrupts);
			drm_warn(&vdev->drm, "a job ended without an interrupt\n");
		} else {
			drm_warn(&vdev->drm, "a job ran for over %u ms; resetting\n", timeout_ms);
			vnpu_hw_recover(vdev);
			vnpu_sched_end_running(vdev, -ETIMEDOUT);
		}
	}
	mutex_unlock(&vdev->lock);

	drm_sched_wqueue_start(sched);
	return DRM_GPU_SCHED_STAT_NOMINAL;
}

static void vnpu_sched_free_job(struct drm_sched_job *base)
{
	vnpu_job_destroy(to_vnpu_job(base));
}

static const struct drm_sched_backend_ops vnpu_sched_ops = {
	.run_job = vnpu_sched_run_job,
	.timedout_job = vnpu_sched_timedout_job,
	.free_job = vnpu_sched_free_job,
};

/* Switches the device off for good. The running job fails, and so does each later one. */
void vnpu_sched_remove(struct vnpu_drm *vdev)
{
	guard(mutex)(&vdev->lock);

	vdev->removed = true;
	vnpu_hw_stop(vdev);
	if (vdev->running)
		vnpu_sched_end_running(vdev, -ENODEV);
}

/* Once the device is removed and its last file closed. */
static void vnpu_sched_fini(struct drm_device *drm, void *unused)
{
	struct vnpu_drm *vdev = to_vnpu(drm);

	wait_var_event(&vdev->jobs, !atomic_read(&vdev->jobs));
	drm_sched_fini(&vdev->sched);
	drm_WARN_ON(drm, atomic_read(&vdev->vms));
	drm_WARN_ON(drm, atomic_read(&vdev->tables));
	drm_WARN_ON(drm, atomic_read(&vdev->bos));
}

int vnpu_sched_init(struct vnpu_drm *vdev)
{
	const long timeout = timeout_ms ? msecs_to_jiffies(timeout_ms) : MAX_SCHEDULE_TIMEOUT;
	int ret;

#ifdef VNPU_SCHED_INIT_TAKES_ARGS
	const struct drm_sched_init_args args = {
		.ops = &vnpu_sched_ops,
		.num_rqs = DRM_SCHED_PRIORITY_COUNT,
		.credit_limit = 1,
		.timeout = timeout,
		.name = DRM_VNPU_NAME,
		.dev = vdev->drm.dev,
	};

	ret = drm_sched_init(&vdev->sched, &args);
#else
	ret = drm_sched_init(&vdev->sched, &vnpu_sched_ops, NULL, DRM_SCHED_PRIORITY_COUNT, 1, 0,
			     timeout, NULL, NULL, DRM_VNPU_NAME, vdev->drm.dev);
#endif
	if (ret)
		return ret;

	spin_lock_init(&vdev->fence_lock);
	vdev->fence_context = dma_fence_context_alloc(1);
	return drmm_add_action_or_reset(&vdev->drm, vnpu_sched_fini, NULL);
}
