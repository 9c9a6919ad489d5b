"""Exports torchvision networks as Qualcomm ran them, without their weights. Needs PyTorch."""

import argparse
from pathlib import Path

import numpy as np
import onnx
import torch
import torchvision
from onnx import TensorProto, helper, numpy_helper

from regression.oracle import Array, quantise
from regression.packed_graphs import pack
from regression.silicon.measurements import GRAPHS, PRECISIONS, graph_name
from regression.zoo.export import to_onnx, torchvision_network
from regression.zoo.seeding import seeded

_INPUT = "image"
_LEAST_WEIGHT_ELEMENTS = 8


class _FromPixels(torch.nn.Module):
    """Takes a channel-last image of values from 0 to 1. Inception's are moved to -1 to 1."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network
        self.mean = torch.tensor([0.485, 0.456, 0.406]).reshape(1, 3, 1, 1)
        self.deviation = torch.tensor([0.229, 0.224, 0.225]).reshape(1, 3, 1, 1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        planes = image.permute(0, 3, 1, 2)
        if isinstance(self.network, torchvision.models.Inception3):
            return self.network(planes * 2 - 1)
        return self.network((planes - self.mean) / self.deviation)


def _float_model(name: str, image: Array) -> onnx.ModelProto:
    torch.manual_seed(0)
    module = seeded(_FromPixels(torchvision_network(name)), [image])
    return to_onnx(module, {_INPUT: image}, dynamo=False)


def _with_integer_ends(model: onnx.ModelProto, bits: int) -> onnx.ModelProto:
    """Feeds unsigned pixels through a DequantizeLinear, and drops the last DequantizeLinear."""
    graph = model.graph
    element_type = TensorProto.UINT8 if bits == 8 else TensorProto.UINT16
    scale = np.array(1 / (2**bits - 1), np.float32)
    graph.initializer.append(numpy_helper.from_array(scale, "pixel_scale"))
    graph.node.insert(
        0, helper.make_node("DequantizeLinear", ["pixels", "pixel_scale"], [_INPUT], "pixels")
    )
    graph.input[0].name = "pixels"
    graph.input[0].type.tensor_type.elem_type = element_type
    last = next(node for node in graph.node if node.output[0] == graph.output[0].name)
    graph.output[0].name = last.input[0]
    graph.output[0].type.tensor_type.elem_type = element_type
    graph.node.remove(last)
    return model


def _without_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Moves every weight to an external file that is never written."""
    del model.graph.value_info[:]
    offset = 0
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.INT64 or np.prod(tensor.dims) < _LEAST_WEIGHT_ELEMENTS:
            continue
        length = numpy_helper.to_array(tensor).nbytes
        tensor.CopyFrom(TensorProto(name=tensor.name, data_type=tensor.data_type, dims=tensor.dims))
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in (("location", "absent.bin"), ("offset", offset), ("length", length)):
            tensor.external_data.add(key=key, value=str(value))
        offset += length
    return model


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/zoo --silicon", description=__doc__)
    parser.add_argument("networks", nargs="+", help="torchvision constructors")
    parser.add_argument("--precision", choices=PRECISIONS, help="default: all")
    parser.add_argument("--size", type=int, default=224, help="of the image's side; default: 224")
    parser.add_argument("--graphs", type=Path, default=GRAPHS, help="the folder to write to")
    arguments = parser.parse_args()
    if unknown := set(arguments.networks) - set(torchvision.models.list_models(torchvision.models)):
        parser.error(f"torchvision has no classifier named {', '.join(sorted(unknown))}")
    torch.set_num_threads(1)
    image = np.random.default_rng(0).random((1, arguments.size, arguments.size, 3), np.float32)
    for name in arguments.networks:
        model = _float_model(name, image)
        # The float model is last, since saving it removes the weights that the quantiser needs.
        for precision in [arguments.precision] if arguments.precision else reversed(PRECISIONS):
            graph = model
            if precision != "float":
                bits = 8 if precision == "w8a8" else 16
                quantised = quantise(model, [{_INPUT: image}], activation_bits=bits)
                graph = _with_integer_ends(quantised, bits)
            bare = _without_weights(graph).SerializeToString()
            print(pack(bare, arguments.graphs, graph_name(name, precision)), flush=True)


if __name__ == "__main__":
    main()
