"""What the zoo holds and where its files are. To add a network, add a line to NETWORKS."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

INPUT_NAME = "x"
IMAGE_SIZE = 224
PRECISIONS = ("float", "int8")

# Photographs of one clear subject, on which the top class is compared.
TEST_PHOTOGRAPHS = ("coffee", "cat", "motorcycle")


@dataclass(frozen=True)
class Network:
    """A network on one square image.

    `source` says what `identifier` names: a pretrained timm model, a torchvision constructor whose
    weights are seeded, a pretrained ViT on Hugging Face, or nothing for our own seeded U-Net.
    """

    name: str
    source: Literal["timm", "torchvision", "vit", "unet"]
    identifier: str = ""
    by_default: bool = False
    image_size: int = IMAGE_SIZE
    quantised_operators: tuple[str, ...] | None = None  # None for all

    @property
    def pretrained(self) -> bool:
        return self.source in ("timm", "vit")


NETWORKS = {
    network.name: network
    for network in (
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
    )
}
_DEFAULT_NAMES = [name for name, network in NETWORKS.items() if network.by_default]
SELECTION_HELP = f"all, or some of {' '.join(NETWORKS)}; default: {' '.join(_DEFAULT_NAMES)}"


def folder() -> Path:
    if chosen := os.environ.get("VNPU_ZOO"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vnpu" / "zoo"


def model_path(name: str, precision: str) -> Path:
    return folder() / f"{name}.{precision}.onnx"


def photograph_path(name: str, size: int = IMAGE_SIZE) -> Path:
    return folder() / (f"{name}.npy" if size == IMAGE_SIZE else f"{name}.{size}.npy")


def select(names: list[str]) -> list[Network]:
    """The named networks: every one for "all", and the default few for an empty list."""
    if unknown := [name for name in names if name not in (*NETWORKS, "all")]:
        raise ValueError(f"unknown network {', '.join(unknown)}; choose {SELECTION_HELP}")
    return [NETWORKS[name] for name in (NETWORKS if "all" in names else names or _DEFAULT_NAMES)]


def require_files(networks: list[Network]) -> None:
    for network in networks:
        paths = [model_path(network.name, precision) for precision in PRECISIONS]
        paths += [photograph_path(name, network.image_size) for name in TEST_PHOTOGRAPHS]
        for path in paths:
            if not path.is_file():
                raise ValueError(f"{path} is missing; run scripts/zoo {network.name} to make it")
