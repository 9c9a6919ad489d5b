"""How far a correct implementation of a model may be from onnxruntime's answer.

No fixed tolerance suits every graph: cancellation magnifies float rounding, and a value near a tie
may be quantised either way, which later layers spread. So each case measures its own. onnxruntime
runs the model several times with random noise wherever an implementation may round (Monte Carlo
arithmetic), and an answer may stray a few times as far as those runs do.
"""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from regression.case import Case
from regression.oracle import Array, Oracle

# The relative noise on each float value. fp16's is its rounding error. fp32's is 16 times that of
# its type, as sums may be taken in any order and functions such as exp are approximated.
_RELATIVE_NOISE = {"fp16": 2.0**-11, "fp32": 2.0**-20}
# The rounding error of fp16's subnormals.
_ABSOLUTE_NOISE = {"fp16": 2.0**-25, "fp32": 0.0}
# In quantisation steps; enough to send a value that is near a tie both ways.
_DITHER_STEPS = 1 / 16
_TRIALS = 24
_MARGIN = 3
# Their other inputs are scales and regions, which no implementation rounds.
_ONE_DATA_INPUT = ("QuantizeLinear", "DequantizeLinear", "Resize", "Upsample")


class _NoisyGraph:
    """Rewrites a model so that each float tensor is read through noise."""

    def __init__(self, model: onnx.ModelProto, precision: str) -> None:
        self.model = onnx.shape_inference.infer_shapes(model)
        self._precision = precision
        self._random = np.random.default_rng(0)
        self._nodes: list[onnx.NodeProto] = []
        self._noisy: dict[str, str] = {}
        graph = self.model.graph
        infos = [*graph.input, *graph.value_info, *graph.output]
        self._floats = {info.name for info in infos if _is_float(info.type.tensor_type.elem_type)}
        self._ranks = {info.name: len(info.type.tensor_type.shape.dim) for info in infos}
        self._ranks |= {each.name: len(each.dims) for each in graph.initializer}
        # Scalar constants are bounds, exponents and the like, which must stay exact.
        self._floats |= {each.name for each in graph.initializer if _is_float(each.data_type)}
        self._floats -= {each.name for each in graph.initializer if not each.dims}

        for node in graph.node:
            self._copy(node)
        for output in graph.output:
            output.name = self._read(output.name)
        del graph.node[:]
        graph.node.extend(self._nodes)

    def _copy(self, original: onnx.NodeProto) -> None:
        node = onnx.NodeProto()
        node.CopyFrom(original)
        data_inputs = 1 if node.op_type in _ONE_DATA_INPUT else len(node.input)
        for index in range(data_inputs):
            node.input[index] = self._read(node.input[index])
        if node.op_type == "QuantizeLinear":
            dither = self._add(
                "Mul", self._noise(node.input[0], _DITHER_STEPS), self._step(original)
            )
            node.input[0] = self._add("Add", node.input[0], dither)
        self._nodes.append(node)

    def _step(self, quantise: onnx.NodeProto) -> str:
        """Its scale, in a shape that broadcasts against its input."""
        graph = self.model.graph
        scale = next((each for each in graph.initializer if each.name == quantise.input[1]), None)
        if scale is None or len(scale.dims) != 1 or scale.dims[0] == 1:
            return str(quantise.input[1])
        axis = next((each.i for each in quantise.attribute if each.name == "axis"), 1)
        rank = self._ranks[quantise.input[0]]
        steps = numpy_helper.to_array(scale).reshape(-1, *[1] * (rank - 1 - axis % rank))
        graph.initializer.append(numpy_helper.from_array(steps, f"step_{len(self._nodes)}"))
        return str(graph.initializer[-1].name)

    def _read(self, name: str) -> str:
        if name in self._floats and name not in self._noisy:
            relative = self._add("Mul", name, self._noise(name, _RELATIVE_NOISE[self._precision]))
            absolute = self._noise(name, _ABSOLUTE_NOISE[self._precision])
            self._noisy[name] = self._add("Sum", name, relative, absolute)
        return self._noisy.get(name, name)

    def _noise(self, like: str, size: float) -> str:
        seed = float(self._random.integers(1 << 24))
        uniform = self._add("RandomUniformLike", like, low=-1.0, high=1.0, seed=seed)
        scale = numpy_helper.from_array(np.array(size, np.float32), f"{uniform}_size")
        self.model.graph.initializer.append(scale)
        return self._add("Mul", uniform, scale.name)

    def _add(self, operator: str, *inputs: str, **attributes: float) -> str:
        output = f"noise_{len(self._nodes)}"
        node = helper.make_node(operator, inputs, [output])
        node.attribute.extend(helper.make_attribute(*each) for each in attributes.items())
        self._nodes.append(node)
        return output


def _is_float(element_type: int) -> bool:
    return element_type == onnx.TensorProto.FLOAT


def _root_mean_square(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


@dataclass(frozen=True)
class _Expected:
    values: Array
    largest_error: float
    rms_error: float

    def fault(self, actual: Array) -> str | None:
        if (actual.dtype, actual.shape) != (self.values.dtype, self.values.shape):
            return f"is {actual.dtype}{actual.shape}, not {self.values.dtype}{self.values.shape}"
        errors = np.abs(actual.astype(np.float64) - self.values)
        wrong = ~(errors <= self.largest_error)  # written so that a NaN is wrong
        if wrong.any():
            index = tuple(int(each) for each in np.argwhere(wrong)[0])
            return (
                f"has {wrong.sum()} of {wrong.size} values off by over {self.largest_error:.3g}; "
                f"the first, at {index}, is {actual[index]}, not {self.values[index]}"
            )
        if (rms := _root_mean_square(errors)) > self.rms_error:
            return f"has an RMS error of {rms:.3g}, over {self.rms_error:.3g}"
        return None


class Expectation:
    """onnxruntime's outputs for a case, with bounds on the largest and the RMS error of each."""

    def __init__(self, case: Case, precision: str = "fp16") -> None:
        self.outputs = Oracle(case.model, fused=False).run(case.feeds)
        noisy = Oracle(_NoisyGraph(case.model, precision).model, fused=False)
        trials = [noisy.run(case.feeds) for _ in range(_TRIALS)]
        self._expected = []
        for index, exact in enumerate(self.outputs):
            errors = [np.abs(trial[index].astype(np.float64) - exact) for trial in trials]
            largest = max(float(each.max()) for each in errors)
            rms = max(_root_mean_square(each) for each in errors)
            self._expected.append(_Expected(exact, _MARGIN * largest, _MARGIN * rms))

    def faults(self, outputs: list[Array]) -> list[str]:
        """A sentence for each output that is wrong."""
        if len(outputs) != len(self._expected):
            return [f"there are {len(outputs)} outputs, not {len(self._expected)}"]
        faults = (each.fault(actual) for each, actual in zip(self._expected, outputs, strict=True))
        return [f"output {index} {fault}" for index, fault in enumerate(faults) if fault]
