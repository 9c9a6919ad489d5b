"""Random weights under which a network behaves somewhat like a trained one."""

import numpy as np
import torch
import torchvision

from regression.oracle import Array

_GAINS = (0.2, 0.5)
# With biases around zero a random network is chaotic: onnxruntime's own int8 paths differ by 10%.
# With much larger ones it hardly depends on its input.
_BIAS = {"mean": 0.2, "std": 0.1}


def _standardise(layer: torch.nn.Conv2d, _: object, output: torch.Tensor) -> torch.Tensor:
    """A forward hook that folds into `layer` a batch norm fitted to `output`."""
    deviation, mean = torch.std_mean(output, dim=(0, 2, 3))
    gain = torch.empty_like(mean).uniform_(*_GAINS) / deviation
    shift = torch.empty_like(mean).normal_(**_BIAS) - mean * gain
    layer.weight *= gain[:, None, None, None]
    layer.bias.mul_(gain).add_(shift)
    return output * gain[:, None, None] + shift[:, None, None]


def seeded(module: torch.nn.Module, calibration: list[Array]) -> torch.nn.Module:
    """Default initialisation gives outputs near zero; layers fitted to real images do not."""
    layers = list(module.eval().modules())
    has_batch_norms = any(isinstance(layer, torch.nn.BatchNorm2d) for layer in layers)
    hooks = []
    for layer in layers:
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(layer.weight, *_GAINS)
            torch.nn.init.normal_(layer.bias, **_BIAS)
            layer.momentum = 1.0
            layer.train()
        elif isinstance(layer, torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight)
            # The exporter would merge biases that are all zero.
            if not has_batch_norms and layer.bias is not None:
                torch.nn.init.normal_(layer.bias, std=0.1)
        elif isinstance(layer, torch.nn.LayerNorm):
            torch.nn.init.uniform_(layer.weight, 0.8, 1.2)
            torch.nn.init.normal_(layer.bias, std=0.1)
        elif isinstance(layer, torchvision.models.convnext.CNBlock):
            torch.nn.init.uniform_(layer.layer_scale, 0.05, 0.15)  # the default, 1e-6, mutes it
        elif isinstance(layer, torch.nn.Conv2d) and not has_batch_norms:
            hooks.append(layer.register_forward_hook(_standardise))
    with torch.no_grad():
        module(torch.from_numpy(np.concatenate(calibration)))
    for hook in hooks:
        hook.remove()
    return module
