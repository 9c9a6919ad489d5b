"""What the zoo holds and where its files are. To add a network, add a line to _ORIGINALS."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from regression.oracle import Feeds
from regression.runner import CACHE

INPUT_NAME = "x"
IMAGE_SIZE = 224
PRECISIONS = ("float", "int8")

# Photographs of one clear subject, on which the top class is compared.
TEST_PHOTOGRAPHS = ("coffee", "cat", "motorcycle")
TEST_SENTENCES = ("weather", "recipe", "question")
TEST_SOUNDS = ("vowels", "chords", "siren")

Source = Literal["timm", "torchvision", "vit", "unet", "detector", "text", "speech", "published"]


@dataclass(frozen=True)
class Network:
    """A network on one square image, one padded sentence or one spectrogram.

    `source` says what `identifier` names: a pretrained timm model; a torchvision constructor whose
    weights are seeded; a pretrained ViT, text encoder or Whisper on Hugging Face; a text encoder
    that is published there as ONNX; or nothing, for our own seeded U-Net and detector.
    """

    name: str
    source: Source
    identifier: str = ""
    by_default: bool = False
    image_size: int = IMAGE_SIZE
    quantised_operators: tuple[str, ...] | None = None  # None for all
    precisions: tuple[str, ...] = PRECISIONS
    dynamo: bool = False  # which of PyTorch's exporters writes it
    text_inputs: tuple[str, ...] = ("input_ids", "attention_mask")

    @property
    def has_classes(self) -> bool:
        """Whether it is a trained classifier, whose top class means something."""
        return self.source in ("timm", "vit")

    @property
    def reads_text(self) -> bool:
        return self.source in ("text", "published")

    @property
    def reads_images(self) -> bool:
        return not self.reads_text and self.source != "speech"


_FLOAT_ONLY = ("float",)
_ORIGINALS = (
    Network("resnet18", "timm", "resnet18.a1_in1k", by_default=True),
    Network("resnet50", "timm", "resnet50.a1_in1k", by_default=True),
    Network("mobilenet_v2", "torchvision", "mobilenet_v2", by_default=True),
    Network("squeezenet1_1", "torchvision", "squeezenet1_1"),
    Network("regnet_y_800mf", "torchvision", "regnet_y_800mf"),
    Network("efficientnet_b0", "torchvision", "efficientnet_b0"),
    Network("inception_v3", "torchvision", "inception_v3"),
    Network("densenet121", "torchvision", "densenet121"),
    Network("unet", "unet", image_size=512),
    Network("convnext_tiny", "torchvision", "convnext_tiny"),
    Network("wide_resnet50_2", "torchvision", "wide_resnet50_2"),
    # Outliers in its residual stream leave nothing of the answer if that is held in 8 bits.
    Network(
        "vit_b_16",
        "vit",
        "google/vit-base-patch16-224",
        quantised_operators=("Conv", "Gemm", "MatMul"),
    ),
    Network("detector", "detector", image_size=320),
    Network("mobilenet_v3_large", "torchvision", "mobilenet_v3_large", precisions=_FLOAT_ONLY),
    Network("shufflenet_v2", "torchvision", "shufflenet_v2_x1_0"),
    Network("swin_t", "torchvision", "swin_t", precisions=_FLOAT_ONLY),
    Network(
        "minilm",
        "published",
        "Xenova/all-MiniLM-L6-v2",
        text_inputs=("input_ids", "attention_mask", "token_type_ids"),
    ),
    Network("distilbert", "text", "distilbert/distilbert-base-uncased", precisions=_FLOAT_ONLY),
    Network("t5_encoder", "text", "google-t5/t5-small", precisions=_FLOAT_ONLY),
    Network("whisper_encoder", "speech", "openai/whisper-tiny", precisions=_FLOAT_ONLY),
)
# Each but the published one again as NAME_dynamo, from the newer exporter.
_FROM_DYNAMO = [
    replace(each, name=f"{each.name}_dynamo", by_default=False, precisions=_FLOAT_ONLY, dynamo=True)
    for each in _ORIGINALS
    if each.source != "published"
]
NETWORKS = {network.name: network for network in (*_ORIGINALS, *_FROM_DYNAMO)}
_DEFAULT_NAMES = [name for name, network in NETWORKS.items() if network.by_default]
_ORIGINAL_NAMES = [network.name for network in _ORIGINALS]
SELECTION_HELP = (
    f"all, or some of {' '.join(_ORIGINAL_NAMES)}, with _dynamo appended for PyTorch's newer "
    f"exporter; default: {' '.join(_DEFAULT_NAMES)}"
)
# Made only by name, in float, for the long runs `applications` and `python`; with their samples.
APPLICATIONS = {
    "ssdlite": TEST_PHOTOGRAPHS,
    "raft_small": TEST_PHOTOGRAPHS,
    "silero_vad": TEST_SOUNDS,
    "piper": TEST_SENTENCES,
}


def folder() -> Path:
    return Path(os.environ.get("VNPU_ZOO") or CACHE / "zoo")


def model_path(name: str, precision: str) -> Path:
    return folder() / f"{name}.{precision}.onnx"


def photograph_path(name: str, size: int = IMAGE_SIZE) -> Path:
    return folder() / (f"{name}.npy" if size == IMAGE_SIZE else f"{name}.{size}.npy")


def samples(network: Network) -> dict[str, dict[str, Path]]:
    """For each of the network's test samples, the file of each input."""
    if network.reads_images:
        size = network.image_size
        return {name: {INPUT_NAME: photograph_path(name, size)} for name in TEST_PHOTOGRAPHS}
    if not network.reads_text:
        return {name: {INPUT_NAME: folder() / f"{name}.npy"} for name in TEST_SOUNDS}
    stem = network.name.removesuffix("_dynamo")  # each network has its own vocabulary
    return {
        name: {each: folder() / f"{stem}.{name}.{each}.npy" for each in network.text_inputs}
        for name in TEST_SENTENCES
    }


def application_samples(name: str) -> dict[str, Path]:
    return {sample: folder() / f"{name}.{sample}.npz" for sample in APPLICATIONS[name]}


def input_options(network: Network) -> list[str]:
    """The options that give vnpu the first sample, which also fixes shapes that are left open."""
    files = next(iter(samples(network).values()))
    return [f"--input={name}={path}" for name, path in files.items()]


def load_samples(network: Network) -> dict[str, Feeds]:
    return {
        name: {input_name: np.load(path) for input_name, path in files.items()}
        for name, files in samples(network).items()
    }


def select(names: list[str]) -> list[Network]:
    """The named networks: every one for "all", and the default few for an empty list."""
    if unknown := [name for name in names if name not in (*NETWORKS, "all")]:
        raise ValueError(f"unknown network {', '.join(unknown)}; choose {SELECTION_HELP}")
    return [NETWORKS[name] for name in (NETWORKS if "all" in names else names or _DEFAULT_NAMES)]


def require_files(networks: list[Network]) -> None:
    for network in networks:
        paths = [model_path(network.name, precision) for precision in network.precisions]
        paths += [path for files in samples(network).values() for path in files.values()]
        for path in paths:
            if not path.is_file():
                raise ValueError(f"{path} is missing; run scripts/zoo {network.name} to make it")
