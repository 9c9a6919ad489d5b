// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
/* A very small driver with one mistake: its handler does not clear the interrupt. */

#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/pci.h>

#include "spec/pci.h"
#include "spec/registers/vnpu_registers.h"

static void __iomem *registers;

static irqreturn_t storm_handler(int irq, void *data)
{
	return ioread32(registers + VNPU_INTERRUPT_STATE) ? IRQ_HANDLED : IRQ_NONE;
}

static int storm_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	int ret = pcim_enable_device(pdev);

	if (ret)
		return ret;

	registers = pcim_iomap_region(pdev, VNPU_PCI_REGISTER_BAR, KBUILD_MODNAME);
	if (IS_ERR(registers))
		return PTR_ERR(registers);

	iowrite32(0, registers + VNPU_WATCHDOG_CONTROL);
	ret = devm_request_irq(&pdev->dev, pdev->irq, storm_handler, 0, KBUILD_MODNAME, pdev);
	if (ret)
		return ret;

	iowrite32(VNPU_INTERRUPT_ENABLE_JOB_DONE_MASK, registers + VNPU_INTERRUPT_ENABLE);
	iowrite32(VNPU_INTERRUPT_TEST_JOB_DONE_MASK, registers + VNPU_INTERRUPT_TEST);
	return 0;
}

static const struct pci_device_id storm_ids[] = {
	{ PCI_DEVICE(VNPU_PCI_VENDOR, VNPU_PCI_DEVICE) },
	{},
};

static struct pci_driver storm_driver = {
	.name = KBUILD_MODNAME,
	.id_table = storm_ids,
	.probe = storm_probe,
};
module_pci_driver(storm_driver);

MODULE_DESCRIPTION("A driver for vnpu with an interrupt storm");
MODULE_LICENSE("GPL and additional rights");
