"""Single convolutions that were timed on a v69 NPU, without launch or I/O. No fit sees them."""

from dataclasses import dataclass

from regression.graph_builder import GraphBuilder
from regression.runner import Vnpu

TARGET = "sm8450"


@dataclass(frozen=True)
class Layer:
    quantised: bool
    kernel: int
    channels: int
    height: int
    width: int
    measured_us: float

    def __str__(self) -> str:
        kind = f"{'int8' if self.quantised else 'fp16'} {self.kernel} x {self.kernel}"
        return f"{kind}, {self.channels} channels, {self.height} x {self.width}"


LAYERS = (
    Layer(True, 1, 1024, 64, 64, 302),
    Layer(True, 1, 1024, 32, 64, 155),
    Layer(True, 1, 512, 64, 64, 80),
    Layer(True, 1, 512, 32, 64, 65),
    Layer(True, 3, 128, 32, 64, 14),
    Layer(True, 3, 256, 32, 64, 82),
    Layer(False, 1, 256, 64, 64, 95),
    Layer(False, 1, 512, 64, 64, 415),
    Layer(False, 1, 1024, 64, 64, 1533),
)


def _chain_us(vnpu: Vnpu, layer: Layer, length: int) -> float:
    """Of so many such layers, between two thin ones that keep input and output small."""
    g = GraphBuilder()
    x = g.conv(g.input(1, 4, layer.height, layer.width), layer.channels)
    for _ in range(length):
        x = g.conv3x3(x, layer.channels) if layer.kernel == 3 else g.conv(x, layer.channels)
    case = g.finish(g.conv(x, 4))
    model = (case.quantised() if layer.quantised else case).save(vnpu.folder / "layers.onnx")
    return float(vnpu.report("run", model, "--mode", "timing", "--target", TARGET)["latency_us"])


def simulated_us(vnpu: Vnpu, layer: Layer) -> float:
    """What one more layer adds to a chain."""
    return (_chain_us(vnpu, layer, 3) - _chain_us(vnpu, layer, 1)) / 2
