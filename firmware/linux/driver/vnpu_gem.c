// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
/* Buffers: shmem pages that stay pinned, and mapped in the address space of one file. */

#include <linux/mm.h>
#include <linux/slab.h>

#include <drm/drm_file.h>

#include "vnpu_drv.h"

/* For a buffer that the device can no longer reach. */
void vnpu_bo_destroy(struct vnpu_bo *bo)
{
	struct vnpu_vm *vm = bo->vm;

	vnpu_vm_release_address(bo);
	drm_gem_shmem_free(&bo->shmem);
	atomic_dec(&vm->vdev->bos);
	vnpu_vm_put(vm);
}

static void vnpu_bo_free(struct drm_gem_object *object)
{
	struct vnpu_drm *vdev = to_vnpu(object->dev);
	struct vnpu_bo *bo = to_vnpu_bo(object);
	bool orphaned;

	vnpu_vm_unmap(bo);

	/* Nothing makes a job list the buffers that it uses, so the pages wait for its end. */
	mutex_lock(&vdev->lock);
	orphaned = vdev->running && vdev->running->vm == bo->vm;
	if (orphaned)
		list_add(&bo->orphan_link, &vdev->running->orphans);
	mutex_unlock(&vdev->lock);

	if (!orphaned)
		vnpu_bo_destroy(bo);
}

/* No other file can get a handle, by a global name or through dma-buf. */
static int vnpu_bo_open(struct drm_gem_object *object, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;

	return to_vnpu_bo(object)->vm == client->vm ? 0 : -EPERM;
}

static struct dma_buf *vnpu_bo_export(struct drm_gem_object *object, int flags)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static const struct drm_gem_object_funcs vnpu_bo_funcs = {
	.free = vnpu_bo_free,
	.open = vnpu_bo_open,
	.export = vnpu_bo_export,
	.mmap = drm_gem_shmem_object_mmap,
	.vm_ops = &drm_gem_shmem_vm_ops,
};

struct drm_gem_object *vnpu_gem_create_object(struct drm_device *drm, size_t size)
{
	struct vnpu_bo *bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);

	if (!bo)
		return ERR_PTR(-ENOMEM);

	bo->shmem.base.funcs = &vnpu_bo_funcs;
	return &bo->shmem.base;
}

int vnpu_create_bo_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;
	struct drm_vnpu_create_bo *args = data;
	struct drm_gem_shmem_object *shmem;
	struct sg_table *pages;
	struct vnpu_bo *bo;
	int ret;

	if (!args->size || args->flags & ~DRM_VNPU_BO_READ_ONLY)
		return -EINVAL;

	/* Pinning more would only wake the out-of-memory killer. */
	if (args->size >> PAGE_SHIFT >= si_mem_available())
		return -ENOMEM;

	shmem = drm_gem_shmem_create(drm, args->size);
	if (IS_ERR(shmem))
		return PTR_ERR(shmem);

	bo = to_vnpu_bo(&shmem->base);
	bo->vm = vnpu_vm_get(client->vm);
	atomic_inc(&to_vnpu(drm)->bos);

	pages = drm_gem_shmem_get_pages_sgt(shmem);
	ret = PTR_ERR_OR_ZERO(pages);
	if (!ret)
		ret = vnpu_vm_map(bo, pages, !(args->flags & DRM_VNPU_BO_READ_ONLY));
	if (!ret)
		ret = drm_gem_handle_create(file, &shmem->base, &args->handle);
	if (!ret) {
		args->address = bo->node.start;
		args->mmap_offset = drm_vma_node_offset_addr(&shmem->base.vma_node);
	}

	drm_gem_object_put(&shmem->base);
	return ret;
}
