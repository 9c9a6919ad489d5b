"""From PyTorch to float ONNX. The only module that needs torch."""

import io
import warnings

import numpy as np
import onnx
import timm
import torch
import torchvision

from regression.oracle import Array
from regression.zoo.catalogue import INPUT_NAME, Network

_OPSET = 17
_BATCH_NORM_GAINS = (0.2, 0.5)
# With biases around zero a random network is chaotic: onnxruntime's own int8 paths differ by 10%.
# With much larger ones it hardly depends on its input.
_BATCH_NORM_BIAS = {"mean": 0.2, "std": 0.1}


def _seeded(identifier: str, calibration: list[Array]) -> torch.nn.Module:
    """Default initialisation gives outputs near zero; batch norms fitted to real images do not."""
    torch.manual_seed(0)
    module = torchvision.models.get_model(identifier, weights=None).eval()
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(layer.weight, *_BATCH_NORM_GAINS)
            torch.nn.init.normal_(layer.bias, **_BATCH_NORM_BIAS)
            layer.momentum = 1.0
            layer.train()
        elif isinstance(layer, torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight)
    with torch.no_grad():
        module(torch.from_numpy(np.concatenate(calibration)))
    return module


def export(network: Network, calibration: list[Array]) -> onnx.ModelProto:
    if network.pretrained:
        module = timm.create_model(network.identifier, pretrained=True)
    else:
        module = _seeded(network.identifier, calibration)
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            module.eval(),
            (torch.from_numpy(calibration[0]),),
            stream,
            input_names=[INPUT_NAME],
            output_names=["logits"],
            opset_version=_OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(stream.getvalue())
