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
    """An ImageNet classifier: pretrained from timm, or from torchvision with seeded weights."""

    name: str
    library: Literal["timm", "torchvision"]
    identifier: str

    @property
    def pretrained(self) -> bool:
        return self.library == "timm"


NETWORKS = {
    network.name: network
    for network in (
        Network("resnet18", "timm", "resnet18.a1_in1k"),
        Network("resnet50", "timm", "resnet50.a1_in1k"),
        Network("mobilenet_v2", "torchvision", "mobilenet_v2"),
    )
}


def folder() -> Path:
    if chosen := os.environ.get("VNPU_ZOO"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vnpu" / "zoo"


def model_path(name: str, precision: str) -> Path:
    return folder() / f"{name}.{precision}.onnx"


def photograph_path(name: str) -> Path:
    return folder() / f"{name}.npy"


def select(names: list[str]) -> list[Network]:
    """The named networks, or all of them for an empty list."""
    if unknown := [name for name in names if name not in NETWORKS]:
        raise ValueError(f"unknown network {', '.join(unknown)}; choose from {', '.join(NETWORKS)}")
    return [NETWORKS[name] for name in names or NETWORKS]


def require_files(networks: list[Network]) -> None:
    paths = [model_path(each.name, precision) for each in networks for precision in PRECISIONS]
    for path in paths + [photograph_path(name) for name in TEST_PHOTOGRAPHS]:
        if not path.is_file():
            raise ValueError(f"{path} is missing; run scripts/zoo to make it")
