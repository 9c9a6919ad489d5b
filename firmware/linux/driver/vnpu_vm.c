// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
/* Address spaces, and their page tables for the NPU's own IOMMU. */

#include <linux/dma-mapping.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "vnpu_drv.h"

#define VNPU_ROOT_LEVEL (VNPU_PAGE_LEVELS - 1)
#define VNPU_VM_END BIT_ULL(VNPU_PAGE_SHIFT(VNPU_PAGE_LEVELS))
/* The lowest addresses stay unmapped, so that a null pointer faults. */
#define VNPU_VM_START SZ_2M

static_assert(PAGE_SIZE == VNPU_PAGE_BYTES);

/* A page of entries. It stays until its address space goes. */
struct vnpu_table {
	__le64 *entries;
	dma_addr_t address;
};

static unsigned long vnpu_table_key(u64 address, u32 level)
{
	return (address >> VNPU_PAGE_SHIFT(level + 1)) * VNPU_PAGE_LEVELS + level;
}

static void vnpu_table_free(struct vnpu_vm *vm, struct vnpu_table *table)
{
	dma_free_coherent(vm->vdev->drm.dev, VNPU_PAGE_BYTES, table->entries, table->address);
	kfree(table);
	atomic_dec(&vm->vdev->tables);
}

static void vnpu_table_set(struct vnpu_table *table, u64 address, u32 level, u64 entry)
{
	/* A running job may be walking the table, so an entry changes all at once. */
	WRITE_ONCE(table->entries[VNPU_PAGE_INDEX(address, level)], cpu_to_le64(entry));
}

/* Finds the table of that level for an address, and makes it and those above it if need be. */
static struct vnpu_table *vnpu_table_get(struct vnpu_vm *vm, u64 address, u32 level)
{
	const unsigned long key = vnpu_table_key(address, level);
	struct vnpu_table *table = xa_load(&vm->tables, key);
	struct vnpu_table *parent = NULL;

	if (table)
		return table;

	if (level < VNPU_ROOT_LEVEL) {
		parent = vnpu_table_get(vm, address, level + 1);
		if (!parent)
			return NULL;
	}

	table = kzalloc(sizeof(*table), GFP_KERNEL_ACCOUNT);
	if (!table)
		return NULL;

	table->entries =
		dma_alloc_coherent(vm->vdev->drm.dev, VNPU_PAGE_BYTES, &table->address, GFP_KERNEL);
	if (!table->entries) {
		kfree(table);
		return NULL;
	}

	atomic_inc(&vm->vdev->tables);
	if (xa_insert(&vm->tables, key, table, GFP_KERNEL)) {
		vnpu_table_free(vm, table);
		return NULL;
	}

	if (parent) {
		dma_wmb();
		vnpu_table_set(parent, address, level + 1, table->address | VNPU_PAGE_VALID);
	}
	return table;
}

static void vnpu_vm_release(struct kref *ref)
{
	struct vnpu_vm *vm = container_of(ref, struct vnpu_vm, ref);
	struct vnpu_table *table;
	unsigned long key;

	xa_for_each(&vm->tables, key, table)
		vnpu_table_free(vm, table);
	xa_destroy(&vm->tables);
	drm_mm_takedown(&vm->addresses);
	mutex_destroy(&vm->lock);
	atomic_dec(&vm->vdev->vms);
	kfree(vm);
}

struct vnpu_vm *vnpu_vm_create(struct vnpu_drm *vdev)
{
	static atomic64_t last_id;
	struct vnpu_table *root;
	struct vnpu_vm *vm;

	vm = kzalloc(sizeof(*vm), GFP_KERNEL_ACCOUNT);
	if (!vm)
		return NULL;

	kref_init(&vm->ref);
	vm->vdev = vdev;
	vm->id = atomic64_inc_return(&last_id);
	mutex_init(&vm->lock);
	drm_mm_init(&vm->addresses, VNPU_VM_START, VNPU_VM_END - VNPU_VM_START);
	xa_init(&vm->tables);
	atomic_inc(&vdev->vms);

	root = vnpu_table_get(vm, 0, VNPU_ROOT_LEVEL);
	if (!root) {
		vnpu_vm_put(vm);
		return NULL;
	}
	vm->root = root->address;
	return vm;
}

struct vnpu_vm *vnpu_vm_get(struct vnpu_vm *vm)
{
	kref_get(&vm->ref);
	return vm;
}

void vnpu_vm_put(struct vnpu_vm *vm)
{
	kref_put(&vm->ref, vnpu_vm_release);
}

/* Gives a buffer its address. After a failure, freeing the buffer removes what was mapped. */
int vnpu_vm_map(struct vnpu_bo *bo, struct sg_table *pages, bool writable)
{
	const u64 flags = VNPU_PAGE_VALID | VNPU_PAGE_READ | (writable ? VNPU_PAGE_WRITE : 0);
	struct vnpu_vm *vm = bo->vm;
	struct sg_dma_page_iter page;
	u64 address;
	int ret;

	guard(mutex)(&vm->lock);

	/* With a guard page. */
	ret = drm_mm_insert_node_generic(&vm->addresses, &bo->node, bo->shmem.base.size + PAGE_SIZE,
					 PAGE_SIZE, 0, DRM_MM_INSERT_LOW);
	if (ret)
		return ret;

	address = bo->node.start;
	for_each_sgtable_dma_page(pages, &page, 0) {
		struct vnpu_table *table = vnpu_table_get(vm, address, 0);

		if (!table)
			return -ENOMEM;

		vnpu_table_set(table, address, 0, sg_page_iter_dma_address(&page) | flags);
		address += PAGE_SIZE;
	}
	return 0;
}

/* A job that is already running may still reach the pages, through the IOMMU's cache. */
void vnpu_vm_unmap(struct vnpu_bo *bo)
{
	const u64 end = bo->node.start + bo->node.size;
	u64 address;

	guard(mutex)(&bo->vm->lock);

	for (address = bo->node.start; address < end; address += PAGE_SIZE) {
		struct vnpu_table *table = xa_load(&bo->vm->tables, vnpu_table_key(address, 0));

		if (table)
			vnpu_table_set(table, address, 0, 0);
	}
}

void vnpu_vm_release_address(struct vnpu_bo *bo)
{
	guard(mutex)(&bo->vm->lock);

	if (drm_mm_node_allocated(&bo->node))
		drm_mm_remove_node(&bo->node);
}
