"""A narrow U-Net (Ronneberger et al., 2015): its skip connections outlive most of the network."""

import torch
from torch import nn

_WIDTHS = (16, 32, 64, 128, 256)
_CLASSES = 4


def _block(inputs: int, outputs: int) -> nn.Module:
    layers = []
    for channels in (inputs, outputs):
        convolution = nn.Conv2d(channels, outputs, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


def _doubling(level: int) -> nn.Module:
    """Each of the usual ways to double the resolution is used at some level."""
    inputs, outputs = _WIDTHS[level + 1], _WIDTHS[level]
    if level % 2 == 0:
        return nn.ConvTranspose2d(inputs, outputs, 2 + level, stride=2, padding=level // 2)
    resize = nn.Upsample(scale_factor=2, mode="bilinear" if level == 1 else "nearest")
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1), resize)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(map(_block, (3, *_WIDTHS), _WIDTHS))
        self.doublings = nn.ModuleList(_doubling(level) for level in range(len(_WIDTHS) - 1))
        self.decoders = nn.ModuleList(_block(2 * width, width) for width in _WIDTHS[:-1])
        self.head = nn.Conv2d(_WIDTHS[0], _CLASSES, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for encoder in self.encoders[:-1]:
            skips.append(encoder(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.encoders[-1](x)
        for level in reversed(range(len(skips))):
            x = self.decoders[level](torch.cat([skips[level], self.doublings[level](x)], dim=1))
        return self.head(x)
