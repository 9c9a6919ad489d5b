// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
/*
 * The ioctls that queue a job and read its result. The commands are not checked: the IOMMU and
 * the job's VTCM bounds confine whatever they do.
 */

#include <linux/capability.h>
#include <linux/slab.h>
#include <linux/string.h>

#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_syncobj.h>

#include "vnpu_drv.h"

static_assert(DRM_VNPU_MAX_ARGUMENTS <= VNPU_MAX_ARGUMENTS);

static int vnpu_submit_check(struct vnpu_drm *vdev, const struct drm_vnpu_submit *args)
{
	const u32 *features = vdev->hw.features;

	if (args->flags || args->pad || args->priority >= DRM_VNPU_PRIORITY_COUNT)
		return -EINVAL;

	if (!args->command_bytes || !IS_ALIGNED(args->commands, 4))
		return -EINVAL;

	if (!args->cores || args->cores > features[VNPU_FEATURE_CORES] ||
	    args->vtcm_bytes > features[VNPU_FEATURE_VTCM_BYTES])
		return -EINVAL;

	if (args->argument_count > DRM_VNPU_MAX_ARGUMENTS || args->bo_count > DRM_VNPU_MAX_BOS ||
	    args->in_syncobj_count > DRM_VNPU_MAX_IN_SYNCOBJS)
		return -EINVAL;

	if (args->priority == DRM_VNPU_PRIORITY_HIGH && !capable(CAP_SYS_NICE))
		return -EPERM;

	return 0;
}

static bool vnpu_bo_holds(struct drm_gem_object *object, u64 address, u64 bytes)
{
	/* An address below the buffer wraps around to a huge offset. */
	const u64 offset = address - to_vnpu_bo(object)->node.start;

	return offset < object->size && bytes <= object->size - offset;
}

static int vnpu_submit_take_bos(struct vnpu_sched_job *job, struct drm_file *file,
				const struct drm_vnpu_submit *args)
{
	bool holds_commands = false;
	u32 *handles;
	int ret = 0;

	job->bos = kvcalloc(args->bo_count, sizeof(*job->bos), GFP_KERNEL_ACCOUNT);
	if (!job->bos)
		return -ENOMEM;

	handles = vmemdup_array_user(u64_to_user_ptr(args->bo_handles), args->bo_count,
				     sizeof(*handles));
	if (IS_ERR(handles))
		return PTR_ERR(handles);

	while (job->bo_count < args->bo_count) {
		struct drm_gem_object *object = drm_gem_object_lookup(file, handles[job->bo_count]);

		if (!object) {
			ret = -ENOENT;
			break;
		}
		job->bos[job->bo_count++] = object;
		holds_commands |= vnpu_bo_holds(object, args->commands, args->command_bytes);
	}
	kvfree(handles);

	if (!ret && !holds_commands)
		ret = -EINVAL;
	return ret;
}

static int vnpu_submit_take_dependencies(struct vnpu_sched_job *job, struct drm_file *file,
					 const struct drm_vnpu_submit *args)
{
	const u32 __user *handles = u64_to_user_ptr(args->in_syncobjs);
	u32 handle, i;
	int ret;

	for (i = 0; i < args->in_syncobj_count; i++) {
		if (get_user(handle, handles + i))
			return -EFAULT;

		ret = drm_sched_job_add_syncobj_dependency(&job->base, file, handle, 0);
		if (ret)
			return ret;
	}
	return 0;
}

static int vnpu_submit_fill(struct vnpu_sched_job *job, struct drm_file *file,
			    const struct drm_vnpu_submit *args)
{
	struct vnpu_client *client = file->driver_priv;
	struct drm_sched_entity *entity = &client->entities[args->priority];
	u64 *arguments;
	int ret;

	job->entry = (struct vnpu_job){
		.commands = args->commands,
		.command_bytes = args->command_bytes,
		.argument_count = args->argument_count,
		.vtcm_bytes = args->vtcm_bytes,
		.extra_cores = args->cores - 1,
	};

	arguments = vmemdup_array_user(u64_to_user_ptr(args->arguments), args->argument_count,
				       sizeof(*arguments));
	if (IS_ERR(arguments))
		return PTR_ERR(arguments);

	job->arguments = arguments;
	ret = vnpu_submit_take_bos(job, file, args);
	if (ret)
		return ret;

#ifdef VNPU_SCHED_JOB_TAKES_CLIENT_ID
	ret = drm_sched_job_init(&job->base, entity, 1, client, file->client_id);
#else
	ret = drm_sched_job_init(&job->base, entity, 1, client);
#endif
	if (ret)
		return ret;

	return vnpu_submit_take_dependencies(job, file, args);
}

static int vnpu_submit_job(struct drm_file *file, const struct drm_vnpu_submit *args,
			   struct drm_syncobj *out)
{
	struct vnpu_client *client = file->driver_priv;
	struct vnpu_sched_job *job;
	int ret;

	guard(mutex)(&client->submit_lock);

	if (atomic_read(&client->vm->jobs) >= DRM_VNPU_MAX_JOBS)
		return -EBUSY;

	job = vnpu_job_create(client->vm);
	if (IS_ERR(job))
		return PTR_ERR(job);

	ret = vnpu_submit_fill(job, file, args);
	if (ret) {
		vnpu_job_destroy(job);
		return ret;
	}

	drm_sched_job_arm(&job->base);
	drm_syncobj_replace_fence(out, &job->base.s_fence->finished);
	drm_sched_entity_push_job(&job->base);
	return 0;
}

int vnpu_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_submit *args = data;
	struct drm_syncobj *out;
	int section;
	int ret;

	ret = vnpu_submit_check(to_vnpu(drm), args);
	if (ret)
		return ret;

	out = drm_syncobj_find(file, args->out_syncobj);
	if (!out)
		return -ENOENT;

	ret = -ENODEV;
	if (drm_dev_enter(drm, &section)) {
		ret = vnpu_submit_job(file, args, out);
		drm_dev_exit(section);
	}
	drm_syncobj_put(out);
	return ret;
}

static int vnpu_read_result(struct vnpu_drm *vdev, struct dma_fence *fence,
			    struct drm_vnpu_job_result *result)
{
	struct drm_sched_fence *scheduled = to_drm_sched_fence(fence);
	struct vnpu_fence *own;

	if (!scheduled || scheduled->sched != &vdev->sched)
		return -EINVAL;

	if (!dma_fence_is_signaled(&scheduled->finished))
		return -EBUSY;

	*result = (struct drm_vnpu_job_result){
		.syncobj = result->syncobj,
		.error = scheduled->finished.error,
	};
	/* A job that never reached the device has no parent. */
	if (scheduled->parent) {
		own = container_of(scheduled->parent, struct vnpu_fence, base);
		result->fault = own->completion.fault;
		result->fault_address = own->completion.fault_address;
		result->fault_position = own->completion.position;
		result->cycles = own->cycles;
	}
	return 0;
}

int vnpu_job_result_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_vnpu_job_result *args = data;
	struct dma_fence *fence;
	int ret;

	if (args->pad)
		return -EINVAL;

	ret = drm_syncobj_find_fence(file, args->syncobj, 0, 0, &fence);
	if (ret)
		return ret;

	ret = vnpu_read_result(to_vnpu(drm), fence, args);
	dma_fence_put(fence);
	return ret;
}
