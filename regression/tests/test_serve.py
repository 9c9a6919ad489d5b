"""`vnpu serve` against a client that stands in for QEMU. regression/linux/tests has real guests."""

import errno
import mmap
import os
import select
import signal
import socket
import stat
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from regression.linux import messages as m
from regression.linux.messages import CONFIG_REGION, Proxy, Vfio
from regression.runner import EXAMPLE, executable

PATIENCE_S = 60
MEMORY, MEMORY_BYTES = 0x1_0000_0000, 0x4000
INTX, MSI = 0, 1
# From spec/registers/vnpu.rdl.
POWER, CLOCKS, WATCHDOG, STATE, ENABLE, DMA = 0x100, 0x108, 0x180, 0x200, 0x204, 0x600
ERROR, DMA_DONE = 2, 4


class Server:
    def __init__(self, folder, transport, *options):
        self.path = folder / "npu"
        qtest = ["--qtest", folder / "qtest"] if transport == "proxy" else []
        command = [executable(), "serve", self.path, "--transport", transport, *qtest, *options]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "waiting for QEMU" in self.process.stderr.readline()
        self.socket = self.connect(self.path)

    @staticmethod
    def connect(path):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE_S)
        connection.connect(str(path))
        return connection

    def send(self, message, *files):
        socket.send_fds(self.socket, [message], files) if files else self.socket.sendall(message)

    def end(self):
        """The status and the messages of a server that ends by itself."""
        text = self.process.communicate(timeout=PATIENCE_S)[1]
        assert not self.path.exists()
        return self.process.returncode, text

    def close(self):
        self.socket.close()
        return self.end()

    def receive(self, size):
        data = b""
        while len(data) < size:
            data += (more := self.socket.recv(size - len(data)))
            assert more
        return data

    def ask(self, message, *files):
        """The error and the body of the reply to a vfio-user message."""
        self.send(message, *files)
        _, command, size, flags, error = m.VFIO_HEADER.unpack(self.receive(16))
        assert (command, flags) == (m.VFIO_HEADER.unpack_from(message)[1], 0x21 if error else 1)
        return error, self.receive(size - 16)

    def do(self, message, *files):
        error, body = self.ask(message, *files)
        assert error == 0
        return body

    def read(self, offset, region=0):
        return int.from_bytes(self.do(m.vfio_read(region, offset, 4))[16:], "little")

    def write(self, offset, value, region=0):
        self.do(m.vfio_write(region, offset, struct.pack("<I", value)))


@pytest.fixture
def folder():
    """With a short path, as a socket needs."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture
def serve(folder):
    servers = []
    yield lambda *arguments: servers.append(Server(folder, *arguments)) or servers[-1]
    for server in servers:
        server.process.kill()
        server.process.wait()


@pytest.fixture
def memory():
    with os.fdopen(os.memfd_create("guest"), "r+b") as file:
        file.truncate(MEMORY_BYTES)
        yield file.fileno()


@pytest.fixture
def start_device(serve, memory):
    """Gives a vfio-user server whose NPU is up, with two descriptors that copy 0x1000 to 0x2000."""

    def start(*options):
        server = serve("vfio-user", *options)
        server.do(m.vfio(Vfio.VERSION, m.VFIO_VERSION))
        server.do(m.vfio_map(MEMORY, MEMORY_BYTES), memory)
        server.write(4, 6, CONFIG_REGION)
        for register, value in ((WATCHDOG, 0), (POWER, 7), (CLOCKS, 15), (ENABLE, DMA_DONE)):
            server.write(register, value)
        descriptor = struct.Struct("<QIIIIQQ24x")
        chain = descriptor.pack(MEMORY + 64, 2, 256, 1, 1, MEMORY + 0x1000, 0)
        chain += descriptor.pack(0, 1 | 8, 256, 1, 1, 0, MEMORY + 0x2000)
        os.pwrite(memory, chain, 0)
        os.pwrite(memory, bytes(range(256)), 0x1000)
        server.write(DMA, MEMORY % 2**32)
        server.write(DMA + 4, MEMORY >> 32)
        return server

    return start


def signals(eventfd, wait_s=0):
    return os.eventfd_read(eventfd) if select.select([eventfd], [], [], wait_s)[0] else 0


def test_a_client_finds_a_pci_accelerator(serve):
    server = serve("vfio-user")
    assert stat.S_IMODE(server.path.stat().st_mode) == 0o600
    assert server.do(m.vfio(Vfio.VERSION, m.VFIO_VERSION))[:4] == bytes(4)
    assert struct.unpack("<4I", server.do(m.vfio(Vfio.DEVICE_INFO, bytes(16)))) == (16, 3, 9, 5)
    assert server.read(0, CONFIG_REGION) == 0x4E501234
    assert server.read(8, CONFIG_REGION) >> 8 == 0x120000
    server.write(0x10, 0xFFFFFFFF, CONFIG_REGION)
    region = struct.unpack("<4I2Q", server.do(m.vfio(Vfio.REGION_INFO, bytes(32))))
    assert 2**32 - server.read(0x10, CONFIG_REGION) == region[4] == 16 * 0x2000
    assert server.read(0).to_bytes(4, "little") == b"VNPU"
    server.write(0x20, 5)
    server.do(m.vfio(Vfio.RESET))
    assert server.read(0x20) == server.read(0x10, CONFIG_REGION) == 0
    assert server.close()[0] == 0


@pytest.mark.parametrize("kind", [INTX, MSI])
def test_dma_reaches_the_clients_memory_and_interrupts(start_device, memory, kind):
    server, eventfd = start_device("--fatal", "all"), os.eventfd(0)
    server.write(0x40, kind << 16, CONFIG_REGION)
    server.do(m.vfio_irqs(kind, m.ASSIGN_EVENTFD), eventfd)
    server.write(DMA + 8, 1)
    assert signals(eventfd, PATIENCE_S) == 1
    assert mmap.mmap(memory, 0)[0x2000:0x2100] == bytes(range(256))

    # INTx is a level, and MSI an edge.
    server.do(m.vfio_irqs(INTX, m.UNMASK))
    assert signals(eventfd) == (kind == INTX)
    server.write(STATE, DMA_DONE)
    server.do(m.vfio_irqs(INTX, m.UNMASK))
    assert signals(eventfd) == 0
    assert server.close()[0] == 0


@pytest.mark.parametrize("obstacle", ["unmapped", "read-only", "not bus master"])
def test_dma_that_the_client_does_not_allow_is_a_bus_error(start_device, memory, obstacle):
    server = start_device()
    if obstacle == "not bus master":
        server.write(4, 2, CONFIG_REGION)
    else:
        server.do(m.vfio_unmap(MEMORY, MEMORY_BYTES))
        server.do(m.vfio_map(MEMORY, 0x2000), memory)
    if obstacle == "read-only":
        server.do(m.vfio_map(MEMORY + 0x2000, 0x1000, 0x2000, flags=1), memory)
    server.write(DMA + 8, 1)
    assert server.read(STATE) & ERROR
    assert os.pread(memory, 256, 0x2000) == bytes(256)
    assert "error.cause (code=bus)" in server.close()[1]


def test_a_client_that_leaves_in_mid_transfer_is_reported(start_device):
    server = start_device("--inject", "engine-hang")
    server.write(DMA + 8, 1)
    status, text = server.close()
    assert status == 3
    assert "QEMU ended while the NPU was at work" in text


def test_bad_vfio_user_requests_get_errors(start_device, memory):
    server = start_device()
    for message, files, error in [
        (m.vfio(Vfio.VERSION, m.VFIO_VERSION), [], errno.EINVAL),
        (m.vfio(99), [], errno.ENOTSUP),
        (m.vfio(Vfio.RESET, flags=1), [], errno.EINVAL),
        (m.vfio(Vfio.RESET), [memory], errno.EINVAL),
        (m.vfio(Vfio.REGION_READ, bytes(15)), [], errno.EINVAL),
        (m.vfio(Vfio.REGION_WRITE, struct.pack("<QII", 0, 0, 4)), [], errno.EINVAL),
        (m.vfio_read(0, 0x20000, 4), [], errno.EINVAL),
        (m.vfio_read(0, 2**64 - 2, 4), [], errno.EINVAL),
        (m.vfio_read(0, 0, 16), [], errno.EINVAL),
        (m.vfio_read(1, 0, 4), [], errno.EINVAL),
        (m.vfio_read(9, 0, 4), [], errno.EINVAL),
        (m.vfio_read(CONFIG_REGION, 254, 4), [], errno.EINVAL),
        (m.vfio_map(MEMORY + 0x1000, 0x1000), [memory], errno.EEXIST),
        (m.vfio_map(0, 2 * MEMORY_BYTES), [memory], errno.EINVAL),
        (m.vfio_map(0, 0x1000, offset=1), [memory], errno.EINVAL),
        (m.vfio_map(2**64 - 0x1000, 0x2000), [memory], errno.EINVAL),
        (m.vfio_map(0, 0), [], errno.EINVAL),
        (m.vfio_unmap(MEMORY, 0x1000), [], errno.EINVAL),
        (m.vfio_irqs(2, m.ASSIGN_EVENTFD), [memory], errno.EINVAL),
        (m.vfio_irqs(MSI, m.ASSIGN_EVENTFD, count=2), [memory], errno.EINVAL),
        (m.vfio_irqs(MSI, m.ASSIGN_EVENTFD), [os.pipe()[1]], errno.EINVAL),
        (m.vfio_irqs(MSI, m.UNMASK), [], errno.EINVAL),
    ]:
        assert server.ask(message, *files) == (error, b""), message.hex()
    server.write(DMA + 8, 1)
    assert server.read(STATE) == DMA_DONE
    status, text = server.close()
    assert status == 0
    assert "refused a vfio-user message: command 99 is not supported" in text


@pytest.mark.parametrize(
    ("transport", "message", "files", "complaint"),
    [
        ("vfio-user", m.vfio(Vfio.RESET), 0, "must send its version first"),
        ("vfio-user", m.vfio(Vfio.VERSION, b"\1\0\0\0"), 0, "speaks version 1"),
        ("vfio-user", m.VFIO_HEADER.pack(0, 1, 2**31, 0, 0), 0, "not 2147483648"),
        ("vfio-user", m.VFIO_HEADER.pack(0, 1, 15, 0, 0), 0, "not 15"),
        ("vfio-user", m.vfio(Vfio.VERSION, m.VFIO_VERSION)[:20], 0, "ends after 20 of 41 bytes"),
        ("proxy", m.vfio(Vfio.VERSION, m.VFIO_VERSION), 0, "no command of x-pci-proxy-dev"),
        ("proxy", m.proxy(Proxy.REPLY, bytes(8)), 0, "no command of x-pci-proxy-dev"),
        ("proxy", m.proxy(Proxy.BAR_READ, bytes(8)), 0, "a body of 24 bytes, not 8"),
        ("proxy", m.proxy(Proxy.RESET)[:7], 0, "ends after 7 of 16 bytes"),
        ("proxy", m.proxy(Proxy.RESET), 1, "cannot come with 1 file"),
        ("proxy", m.proxy_memory(0, 0x1000), 20, "cannot come with 9 file"),
        ("proxy", m.proxy_memory(0, 2 * MEMORY_BYTES), 1, "does not hold 0x8000"),
        ("proxy", m.proxy_config(Proxy.CONFIG_READ, 255, 4), 0, "no access to configuration"),
        ("proxy", m.proxy_config(Proxy.CONFIG_WRITE, 0, -1), 0, "no access to configuration"),
        ("proxy", m.proxy_bar(Proxy.BAR_WRITE, 0, 9), 0, "1, 2, 4 or 8 bytes, not 9"),
        ("proxy", m.proxy_bar(Proxy.BAR_READ, 0, 4), 0, "memory is not shared"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_that_cannot_be_served_ends_the_server(
    serve, folder, memory, transport, message, files, complaint
):
    server = serve(transport)
    if transport == "proxy":
        server.connect(folder / "qtest").close()
    server.send(message, *[memory] * files)
    server.socket.shutdown(socket.SHUT_WR)
    status, text = server.end()
    assert status == 2
    assert complaint in text


def test_a_client_that_stalls_in_a_message_is_not_waited_for(serve):
    server = serve("vfio-user")
    server.send(m.vfio(Vfio.VERSION, m.VFIO_VERSION)[:20])
    status, text = server.end()
    assert status == 2
    assert "stalls after 20 of 41 bytes" in text


def test_a_qemu_whose_qtest_stays_silent_is_not_waited_for(serve, folder, memory):
    server = serve("proxy")
    with server.connect(folder / "qtest"):
        server.send(m.proxy_memory(0, MEMORY_BYTES), memory)
        server.send(m.proxy_bar(Proxy.BAR_READ, 0, 4))
        assert server.receive(24) == m.proxy(Proxy.REPLY, b"VNPU" + bytes(4))
        status, text = server.end()
    assert status == 2
    assert "QEMU has deadlocked" in text


def test_a_qemu_without_qtest_is_told_so(serve):
    server = serve("proxy")
    server.send(m.proxy(Proxy.RESET))
    status, text = server.end()
    assert status == 2
    assert "QEMU has not connected to" in text


def test_ctrl_c_removes_the_socket(serve):
    server = serve("vfio-user")
    server.process.send_signal(signal.SIGINT)
    assert server.end()[0] == -signal.SIGINT


def test_the_socket_of_a_killed_server_is_replaced_and_a_live_one_is_not(serve, vnpu, folder):
    killed = serve("vfio-user").process
    killed.terminate()
    killed.wait()
    assert (folder / "npu").exists()
    server = serve("vfio-user")
    assert "is in use" in vnpu.call("serve", server.path, "--transport", "vfio-user").stderr
    server.do(m.vfio(Vfio.VERSION, m.VFIO_VERSION))
    assert server.close()[0] == 0


def test_bad_options_are_refused_and_no_file_is_replaced(vnpu, folder):
    (taken := folder / "taken").write_text("mine")
    for arguments, complaint in [
        ([folder / "a"], "needs --qtest"),
        ([taken, "--transport", "vfio-user"], "it exists"),
        ([folder / "a", "--qtest", taken], "it exists"),
        ([folder / ("a" * 200), "--transport", "vfio-user"], "from 1 to 107 bytes"),
        ([folder / "a", "--transport", "vfio-user", "--qmp", folder / "b"], "are for the proxy"),
        ([folder / "a", "--qtest", folder / "b", "--symbols", taken], "without --qmp"),
    ]:
        done = vnpu.call("serve", *arguments)
        assert done.returncode == 2
        assert complaint in done.stderr
    assert [(path, path.read_text()) for path in folder.iterdir()] == [(taken, "mine")]


def test_tensors_converts_inputs_and_outputs(vnpu, folder):
    program, image = folder / "model.vnpu", np.random.default_rng(0).random((3, 32, 32))
    vnpu.succeed("compile", EXAMPLE, "-o", program)
    np.save(folder / "x.npy", image)
    vnpu.succeed("tensors", program, "--raw-dir", folder, "--input", f"x={folder}/x.npy")
    assert (folder / "input_0.raw").read_bytes() == image.astype(np.float32).tobytes()

    other = ("tensors", program, "--raw-dir", folder, "--input", f"y={folder}/x.npy")
    assert vnpu.call(*other).returncode == 2
    assert "input 'x' was not given" in vnpu.succeed(*other, "--skip-unknown")

    convert = ("tensors", program, "--raw-dir", folder, "--output-dir", folder)
    np.arange(9, dtype=np.float32).tofile(folder / "output_0.raw")
    assert "has 36 bytes, but f32[1x10] has 40" in vnpu.call(*convert).stderr
    np.arange(10, dtype=np.float32).tofile(folder / "output_0.raw")
    vnpu.succeed(*convert)
    assert np.load(folder / "output_0.npy").tolist() == [list(range(10))]
