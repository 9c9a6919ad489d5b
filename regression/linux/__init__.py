"""Boots Linux guests that have the NPU as a PCI device; scripts/linux is the command."""
