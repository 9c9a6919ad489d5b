"""The messages that QEMU sends to `vnpu serve`, for tests and for the fuzzer's seeds."""

import struct
from enum import IntEnum


class Proxy(IntEnum):
    """From QEMU's include/hw/remote/mpqemu-link.h."""

    MEMORY_MAP = 0
    REPLY = 1
    CONFIG_WRITE = 2
    CONFIG_READ = 3
    BAR_WRITE = 4
    BAR_READ = 5
    IRQFD = 6
    RESET = 7


class Vfio(IntEnum):
    """From QEMU's docs/interop/vfio-user.rst."""

    VERSION = 1
    DMA_MAP = 2
    DMA_UNMAP = 3
    DEVICE_INFO = 4
    REGION_INFO = 5
    IRQ_INFO = 7
    SET_IRQS = 8
    REGION_READ = 9
    REGION_WRITE = 10
    RESET = 13


VFIO_HEADER = struct.Struct("<HHIII")
VFIO_VERSION = struct.pack("<HH", 0, 0) + b'{"capabilities": {}}\0'
CONFIG_REGION = 7
# The flags of SET_IRQS.
ASSIGN_EVENTFD, UNMASK = 4 | 32, 1 | 16


def proxy(command: int, body: bytes = b"") -> bytes:
    return struct.pack("<i4xQ", command, len(body)) + body


def proxy_config(command: int, offset: int, size: int, value: int = 0) -> bytes:
    return proxy(command, struct.pack("<IIi", offset, value, size))


def proxy_bar(command: int, address: int, size: int, value: int = 0) -> bytes:
    return proxy(command, struct.pack("<QQI?3x", address, value, size, True))


def proxy_memory(address: int, size: int, offset: int = 0) -> bytes:
    return proxy(Proxy.MEMORY_MAP, struct.pack("<Q56xQ56xQ56x", address, size, offset))


def vfio(command: int, body: bytes = b"", flags: int = 0) -> bytes:
    return VFIO_HEADER.pack(1, command, VFIO_HEADER.size + len(body), flags, 0) + body


def vfio_read(region: int, offset: int, size: int) -> bytes:
    return vfio(Vfio.REGION_READ, struct.pack("<QII", offset, region, size))


def vfio_write(region: int, offset: int, data: bytes) -> bytes:
    return vfio(Vfio.REGION_WRITE, struct.pack("<QII", offset, region, len(data)) + data)


def vfio_map(address: int, size: int, offset: int = 0, flags: int = 3) -> bytes:
    return vfio(Vfio.DMA_MAP, struct.pack("<IIQQQ", 32, flags, offset, address, size))


def vfio_unmap(address: int, size: int) -> bytes:
    return vfio(Vfio.DMA_UNMAP, struct.pack("<IIQQ", 24, 0, address, size))


def vfio_irqs(kind: int, flags: int, count: int = 1) -> bytes:
    return vfio(Vfio.SET_IRQS, struct.pack("<5I", 20, flags, kind, 0, count))


def fuzzer_seeds() -> list[bytes]:
    """Each starts with twice its number of file descriptors, plus 1 for vfio-user."""
    return [
        b"\x02" + proxy_memory(0, 1 << 20),
        b"\x00" + proxy_config(Proxy.CONFIG_WRITE, 4, 2, 6),
        b"\x00" + proxy_bar(Proxy.BAR_READ, 0xFE000000, 4),
        b"\x04" + proxy(Proxy.IRQFD),
        b"\x01" + vfio(Vfio.VERSION, VFIO_VERSION),
        b"\x03" + vfio_map(0, 1 << 20),
        b"\x01" + vfio_unmap(0, 1 << 20),
        b"\x01" + vfio(Vfio.REGION_INFO, bytes(32)),
        b"\x03" + vfio_irqs(1, ASSIGN_EVENTFD),
        b"\x01" + vfio_irqs(0, UNMASK),
        b"\x01" + vfio_read(CONFIG_REGION, 0, 64),
        b"\x01" + vfio_write(0, 0x20, bytes(4)),
    ]
