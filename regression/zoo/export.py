"""From PyTorch to float ONNX."""

import logging
import tempfile
import warnings
from pathlib import Path

import onnx
import timm
import torch
import torchvision

from regression.oracle import Feeds
from regression.zoo.catalogue import INPUT_NAME, Network
from regression.zoo.detector import Detector
from regression.zoo.encoders import pretrained_encoder
from regression.zoo.seeding import seeded
from regression.zoo.unet import UNet
from regression.zoo.vit import pretrained_vit

_OPSET = 17
_DYNAMO_OPSET = 23  # the first with Attention, RotaryEmbedding and RMSNormalization
_WITH_AUXILIARY_HEADS = ("googlenet", "inception_v3")


def torchvision_network(name: str) -> torch.nn.Module:
    """Untrained, and without the heads that only training uses."""
    options = {"aux_logits": False, "init_weights": False} if name in _WITH_AUXILIARY_HEADS else {}
    return torchvision.models.get_model(name, **options)


def _module(network: Network, calibration: list[Feeds]) -> torch.nn.Module:
    torch.manual_seed(0)
    if not network.reads_images:
        return pretrained_encoder(network)
    if network.source == "timm":
        return timm.create_model(network.identifier, pretrained=True)
    if network.source == "vit":
        return pretrained_vit(network.identifier)
    images = [feeds[INPUT_NAME] for feeds in calibration]
    if network.source in ("unet", "detector"):
        return seeded(UNet() if network.source == "unet" else Detector(), images)
    return seeded(torchvision_network(network.identifier), images)


def to_onnx(
    module: torch.nn.Module, feeds: Feeds, *, dynamo: bool, outputs: tuple[str, ...] = ("logits",)
) -> onnx.ModelProto:
    """`feeds` are the module's arguments, in order."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
        warnings.simplefilter("ignore")
        path = Path(folder) / "model.onnx"
        torch.onnx.export(
            module.eval(),
            tuple(torch.from_numpy(values) for values in feeds.values()),
            path,
            input_names=list(feeds),
            output_names=list(outputs),
            opset_version=_DYNAMO_OPSET if dynamo else _OPSET,
            dynamo=dynamo,
            verbose=False,
        )
        return onnx.load(path)


def export(network: Network, calibration: list[Feeds]) -> onnx.ModelProto:
    return to_onnx(_module(network, calibration), calibration[0], dynamo=network.dynamo)
