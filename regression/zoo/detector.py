"""A small one-stage detector in the manner of YOLO: split blocks, a feature pyramid, thin heads."""

import itertools

import torch
from torch import nn

_WIDTHS = (16, 32, 64, 128, 256)
_STRIDES = (8, 16, 32)
_CLASSES = 3
_HEAD_WIDTH = 24
_BINS = 7  # a box's side is the mean of a distribution over this many distances


def _convolution(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class _SplitBlock(nn.Module):
    """Half of the channels pass through a residual pair, and all three versions are joined."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.entry = _convolution(inputs, outputs)
        self.pair = nn.Sequential(_convolution(half, half, 3), _convolution(half, half, 3))
        self.exit = _convolution(3 * half, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        kept, worked = self.entry(x).chunk(2, dim=1)
        return self.exit(torch.cat([kept, worked, worked + self.pair(worked)], dim=1))


def _head(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(_convolution(width, _HEAD_WIDTH, 3), nn.Conv2d(_HEAD_WIDTH, outputs, 1))


def _boxes(logits: torch.Tensor, stride: int) -> torch.Tensor:
    """The corners in pixels, [N, 4, cells]."""
    batch, _, height, width = logits.shape
    chances = logits.view(batch, 4, _BINS, height * width).softmax(dim=2)
    distances = (chances * torch.arange(_BINS, dtype=logits.dtype)[:, None]).sum(dim=2)
    rows, columns = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    centres = torch.stack([columns, rows]).flatten(1) + 0.5
    return torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], dim=1) * stride


class Detector(nn.Module):
    """Gives the logits of the classes and the box of every cell."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS[2:]
        self.stem = _convolution(3, _WIDTHS[0], 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(_convolution(narrow, wide, 3, 2), _SplitBlock(wide, wide))
            for narrow, wide in itertools.pairwise(_WIDTHS)
        )
        self.pyramid = _convolution(4 * coarse, coarse)
        self.merges = nn.ModuleList(
            [_SplitBlock(middle + fine, fine), _SplitBlock(coarse + middle, middle)]
        )
        self.class_heads = nn.ModuleList(_head(width, _CLASSES) for width in _WIDTHS[2:])
        self.box_heads = nn.ModuleList(_head(width, 4 * _BINS) for width in _WIDTHS[2:])

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        maps = [self.stem(x)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        pooled = maps[-1:]
        for _ in range(3):
            pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
        levels = [*maps[2:4], self.pyramid(torch.cat(pooled, dim=1))]
        for level in (1, 0):
            doubled = nn.functional.interpolate(levels[level + 1], scale_factor=2.0)
            levels[level] = self.merges[level](torch.cat([doubled, levels[level]], dim=1))
        classes = [head(x).flatten(2) for head, x in zip(self.class_heads, levels, strict=True)]
        boxes = [
            _boxes(head(x), stride)
            for head, x, stride in zip(self.box_heads, levels, _STRIDES, strict=True)
        ]
        return torch.cat(classes, dim=2), torch.cat(boxes, dim=2)
