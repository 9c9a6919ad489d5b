"""From PyTorch to float ONNX."""

import io
import warnings

import onnx
import timm
import torch
import torchvision

from regression.oracle import Array
from regression.zoo.catalogue import INPUT_NAME, Network
from regression.zoo.seeding import seeded
from regression.zoo.unet import UNet
from regression.zoo.vit import pretrained_vit

_OPSET = 17
_CONSTRUCTOR_OPTIONS = {"inception_v3": {"aux_logits": False, "init_weights": False}}


def _module(network: Network, calibration: list[Array]) -> torch.nn.Module:
    torch.manual_seed(0)
    if network.source == "timm":
        return timm.create_model(network.identifier, pretrained=True)
    if network.source == "vit":
        return pretrained_vit(network.identifier)
    if network.source == "unet":
        return seeded(UNet(), calibration)
    options = _CONSTRUCTOR_OPTIONS.get(network.identifier, {})
    return seeded(torchvision.models.get_model(network.identifier, **options), calibration)


def export(network: Network, calibration: list[Array]) -> onnx.ModelProto:
    module = _module(network, calibration)
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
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
