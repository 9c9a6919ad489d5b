// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
/* The PCI driver, its DRM accel device, and runtime power management. */

#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/pm_runtime.h>
#include <linux/seq_file.h>

#include <drm/drm_accel.h>
#include <drm/drm_debugfs.h>
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_ioctl.h>
#include <drm/drm_managed.h>

#include "spec/pci.h"
#include "vnpu_drv.h"

#define VNPU_AUTOSUSPEND_MS 100

static bool msi = true;
module_param(msi, bool, 0444);
MODULE_PARM_DESC(msi, "Use MSI if it is available, and not INTx");

static int vnpu_open(struct drm_device *drm, struct drm_file *file)
{
	static const enum drm_sched_priority priorities[DRM_VNPU_PRIORITY_COUNT] = {
		[DRM_VNPU_PRIORITY_NORMAL] = DRM_SCHED_PRIORITY_NORMAL,
		[DRM_VNPU_PRIORITY_LOW] = DRM_SCHED_PRIORITY_LOW,
		[DRM_VNPU_PRIORITY_HIGH] = DRM_SCHED_PRIORITY_HIGH,
	};
	struct drm_gpu_scheduler *sched = &to_vnpu(drm)->sched;
	struct vnpu_client *client;
	int i, ret;

	client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);
	if (!client)
		return -ENOMEM;

	for (i = 0; i < DRM_VNPU_PRIORITY_COUNT; i++) {
		ret = drm_sched_entity_init(&client->entities[i], priorities[i], &sched, 1, NULL);
		if (ret)
			goto err_entities;
	}

	client->vm = vnpu_vm_create(to_vnpu(drm));
	if (!client->vm) {
		ret = -ENOMEM;
		goto err_entities;
	}

	mutex_init(&client->submit_lock);
	file->driver_priv = client;
	return 0;

err_entities:
	while (i--)
		drm_sched_entity_fini(&client->entities[i]);
	kfree(client);
	return ret;
}

/* Nothing is shared, so nobody can want the queued jobs. The running one goes on to its end. */
static void vnpu_postclose(struct drm_device *drm, struct drm_file *file)
{
	struct vnpu_client *client = file->driver_priv;
	int i;

	for (i = 0; i < DRM_VNPU_PRIORITY_COUNT; i++)
		drm_sched_entity_fini(&client->entities[i]);
	vnpu_vm_put(client->vm);
	mutex_destroy(&client->submit_lock);
	kfree(client);
}

static int vnpu_info_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct vnpu_device *hw = &to_vnpu(drm)->hw;
	struct drm_vnpu_info *info = data;

	*info = (struct drm_vnpu_info){
		.oldest_command_set = hw->features[VNPU_FEATURE_COMMAND_SET],
		.newest_command_set = hw->newest_command_set,
		.vtcm_bytes = hw->features[VNPU_FEATURE_VTCM_BYTES],
		.vector_units = hw->features[VNPU_FEATURE_VECTOR_UNITS],
		.dma_channels = hw->features[VNPU_FEATURE_DMA_CHANNELS],
		.accumulators = hw->features[VNPU_FEATURE_ACCUMULATORS],
		.sparsity = hw->features[VNPU_FEATURE_SPARSITY],
		.cores = hw->features[VNPU_FEATURE_CORES],
		.clock_khz = hw->clock_khz,
	};
	return 0;
}

static int vnpu_counts_show(struct seq_file *file, void *unused)
{
	struct drm_debugfs_entry *entry = file->private;
	struct vnpu_drm *vdev = to_vnpu(entry->dev);

	seq_printf(file, "address_spaces %d\n", atomic_read(&vdev->vms));
	seq_printf(file, "page_tables %d\n", atomic_read(&vdev->tables));
	seq_printf(file, "buffers %d\n", atomic_read(&vdev->bos));
	seq_printf(file, "jobs %d\n", atomic_read(&vdev->jobs));
	seq_printf(file, "resets %d\n", atomic_read(&vdev->resets));
	seq_printf(file, "lost_interrupts %d\n", atomic_read(&vdev->lost_interrupts));
	return 0;
}

static const struct drm_ioctl_desc vnpu_ioctls[] = {
	DRM_IOCTL_DEF_DRV(VNPU_INFO, vnpu_info_ioctl, 0),
	DRM_IOCTL_DEF_DRV(VNPU_CREATE_BO, vnpu_create_bo_ioctl, 0),
	DRM_IOCTL_DEF_DRV(VNPU_SUBMIT, vnpu_submit_ioctl, 0),
	DRM_IOCTL_DEF_DRV(VNPU_JOB_RESULT, vnpu_job_result_ioctl, 0),
};

/*
 * A fence points into the device and into this module, and holds neither. In a sync file, or in an
 * exported sync object, it would outlive the open file that does hold them.
 */
static long vnpu_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	if (DRM_IOCTL_NR(command) == DRM_IOCTL_NR(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD))
		return -EOPNOTSUPP;

	return drm_ioctl(file, command, argument);
}

/* DRM_ACCEL_FOPS, but for the ioctls. Those of 32-bit programs are not served. */
static const struct file_operations vnpu_fops = {
	.owner = THIS_MODULE,
	.open = accel_open,
	.release = drm_release,
	.unlocked_ioctl = vnpu_ioctl,
	.poll = drm_poll,
	.read = drm_read,
	.llseek = noop_llseek,
	.mmap = drm_gem_mmap,
	.fop_flags = FOP_UNSIGNED_OFFSET,
};

static const struct drm_driver vnpu_drm_driver = {
	.driver_features = DRIVER_COMPUTE_ACCEL | DRIVER_GEM | DRIVER_SYNCOBJ,
	.open = vnpu_open,
	.postclose = vnpu_postclose,
	.gem_create_object = vnpu_gem_create_object,
	.ioctls = vnpu_ioctls,
	.num_ioctls = ARRAY_SIZE(vnpu_ioctls),
	.fops = &vnpu_fops,
	.name = DRM_VNPU_NAME,
	.desc = "vnpu neural processing unit",
	.major = DRM_VNPU_MAJOR,
	.minor = DRM_VNPU_MINOR,
};

static int vnpu_take_resources(struct vnpu_drm *vdev, struct pci_dev *pdev)
{
	struct device *dev = &pdev->dev;
	int ret;

	ret = pcim_enable_device(pdev);
	if (ret)
		return ret;

	vdev->registers = pcim_iomap_region(pdev, VNPU_PCI_REGISTER_BAR, DRM_VNPU_NAME);
	if (IS_ERR(vdev->registers))
		return PTR_ERR(vdev->registers);

	dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
	dma_set_max_seg_size(dev, UINT_MAX);
	vdev->control = dmam_alloc_coherent(dev, sizeof(*vdev->control), &vdev->control_address,
					    GFP_KERNEL);
	if (!vdev->control)
		return -ENOMEM;

	ret = pci_alloc_irq_vectors(pdev, 1, 1, PCI_IRQ_INTX | (msi ? PCI_IRQ_MSI : 0));
	if (ret < 0)
		return ret;

	return drmm_mutex_init(&vdev->drm, &vdev->lock);
}

static int vnpu_pci_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct device *dev = &pdev->dev;
	struct vnpu_drm *vdev;
	int ret;

	vdev = devm_drm_dev_alloc(dev, &vnpu_drm_driver, struct vnpu_drm, drm);
	if (IS_ERR(vdev))
		return PTR_ERR(vdev);

	pci_set_drvdata(pdev, vdev);
	ret = vnpu_take_resources(vdev, pdev);
	if (ret)
		return ret;

	ret = vnpu_sched_init(vdev);
	if (ret)
		return ret;

	ret = vnpu_hw_probe(vdev);
	if (ret)
		return ret;

	ret = devm_request_threaded_irq(dev, pci_irq_vector(pdev, 0), vnpu_hw_irq,
					vnpu_sched_irq_thread, IRQF_SHARED, DRM_VNPU_NAME, vdev);
	if (ret)
		return ret;

	drm_debugfs_add_file(&vdev->drm, "counts", vnpu_counts_show, NULL);
	ret = drm_dev_register(&vdev->drm, 0);
	if (ret)
		return ret;

	/* The PCI core holds a reference during probe, which remove takes again. */
	pm_runtime_set_autosuspend_delay(dev, VNPU_AUTOSUSPEND_MS);
	pm_runtime_use_autosuspend(dev);
	pm_runtime_allow(dev);
	pm_runtime_mark_last_busy(dev);
	pm_runtime_put_autosuspend(dev);
	return 0;
}

static void vnpu_pci_remove(struct pci_dev *pdev)
{
	struct vnpu_drm *vdev = pci_get_drvdata(pdev);

	pm_runtime_get_noresume(&pdev->dev);
	pm_runtime_forbid(&pdev->dev);
	pm_runtime_dont_use_autosuspend(&pdev->dev);
	drm_dev_unplug(&vdev->drm);
	vnpu_sched_remove(vdev);
}

/*
 * Each job holds a reference, so the device is idle. Neither callback returns an error, after which
 * the PM core would refuse every job. The next job starts a device that is not ready.
 */
static int vnpu_runtime_suspend(struct device *dev)
{
	struct vnpu_drm *vdev = dev_get_drvdata(dev);

	guard(mutex)(&vdev->lock);

	if (vdev->ready)
		vnpu_hw_stop(vdev);
	return 0;
}

static int vnpu_runtime_resume(struct device *dev)
{
	struct vnpu_drm *vdev = dev_get_drvdata(dev);

	guard(mutex)(&vdev->lock);

	vnpu_hw_start(vdev);
	return 0;
}

static const struct dev_pm_ops vnpu_pm_ops = {
	.runtime_suspend = vnpu_runtime_suspend,
	.runtime_resume = vnpu_runtime_resume,
};

static const struct pci_device_id vnpu_pci_ids[] = {
	{ PCI_DEVICE(VNPU_PCI_VENDOR, VNPU_PCI_DEVICE) }, {}
};
MODULE_DEVICE_TABLE(pci, vnpu_pci_ids);

static struct pci_driver vnpu_pci_driver = {
	.name = DRM_VNPU_NAME,
	.id_table = vnpu_pci_ids,
	.probe = vnpu_pci_probe,
	.remove = vnpu_pci_remove,
	.driver.pm = pm_ptr(&vnpu_pm_ops),
};
module_pci_driver(vnpu_pci_driver);

MODULE_DESCRIPTION("DRM accel driver for the vnpu neural processing unit");
MODULE_LICENSE("GPL and additional rights");
