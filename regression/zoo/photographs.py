"""The photographs that scikit-image ships, prepared as ImageNet inputs."""

from importlib import resources

import numpy as np
from skimage import io, transform

from regression.oracle import Array

# name: (file in skimage.data, credit as scikit-image gives it)
PHOTOGRAPHS = {
    "astronaut": ("astronaut.png", "Eileen Collins, by NASA; public domain"),
    "cat": ("chelsea.png", "Stefan van der Walt; CC0"),
    "coffee": ("coffee.png", "Rachel Michetti, courtesy of Pikolo Espresso Bar; CC0"),
    "motorcycle": ("motorcycle_left.png", "Scharstein et al., Middlebury 2014 stereo benchmark"),
    "rocket": ("rocket.jpg", "SpaceX; public domain"),
}

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225])
_CROPS_PER_PHOTOGRAPH = 4


def credits_text() -> str:
    lines = [f"{name}.npy: {credit}" for name, (_, credit) in PHOTOGRAPHS.items()]
    return "\n".join(["Cropped and normalised from the sample data of scikit-image.", *lines, ""])


def _read(name: str) -> Array:
    with resources.as_file(resources.files("skimage.data") / PHOTOGRAPHS[name][0]) as path:
        return np.asarray(io.imread(path))


def _prepare(pixels: Array, top: int, left: int, side: int, size: int) -> Array:
    square = pixels[top : top + side, left : left + side]
    resized = transform.resize(square, (size, size), anti_aliasing=True)
    normalised = (resized - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
    return np.ascontiguousarray(normalised.transpose(2, 0, 1)[np.newaxis], dtype=np.float32)


def without_normalisation(image: Array) -> Array:
    """The pixels of a crop, from 0 to 1."""
    pixels = image * _IMAGENET_DEVIATION[:, None, None] + _IMAGENET_MEAN[:, None, None]
    return np.asarray(pixels, np.float32)


def centre_crop(name: str, size: int) -> Array:
    """The largest centred square, as a [1, 3, size, size] tensor."""
    pixels = _read(name)
    height, width = pixels.shape[:2]
    side = min(height, width)
    return _prepare(pixels, (height - side) // 2, (width - side) // 2, side, size)


def calibration_crops(size: int) -> list[Array]:
    """Seeded crops of every photograph."""
    random = np.random.default_rng(0)
    crops = []
    for name in PHOTOGRAPHS:
        pixels = _read(name)
        height, width = pixels.shape[:2]
        for _ in range(_CROPS_PER_PHOTOGRAPH):
            side = int(min(height, width) * random.uniform(0.6, 1.0))
            top, left = (int(random.integers(extent - side + 1)) for extent in (height, width))
            crops.append(_prepare(pixels, top, left, side, size))
    return crops
