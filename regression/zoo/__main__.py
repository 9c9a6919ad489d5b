"""Makes the zoo's float and int8 models and its photographs, and prints their folder."""

import argparse
import itertools
import sys

import numpy as np
import onnx

from regression.files import staged
from regression.oracle import Array, Oracle, quantise, relative_l2
from regression.zoo import catalogue, photographs
from regression.zoo.export import export

# Three times the int8 tolerance: the answer to another photograph can never pass for the right one.
_LEAST_INPUT_DEPENDENCE = 0.15


def _input_dependence(model: onnx.ModelProto, images: list[Array]) -> float:
    """The smallest relative L2 distance between the outputs for two different images."""
    oracle = Oracle(model)
    outputs = [oracle.run({catalogue.INPUT_NAME: image})[0] for image in images]
    return min(relative_l2(one, other) for one, other in itertools.permutations(outputs, 2))


def _oracle_gap(model: onnx.ModelProto, image: Array) -> float:
    """Between fused and unfused runs. The zoo check allows twice this, so it must stay small."""
    feeds = {catalogue.INPUT_NAME: image}
    return relative_l2(Oracle(model, fused=False).run(feeds)[0], Oracle(model).run(feeds)[0])


def _make_photographs(size: int) -> list[Array]:
    images = {name: photographs.centre_crop(name, size) for name in photographs.PHOTOGRAPHS}
    for name, image in images.items():
        with staged(catalogue.photograph_path(name, size)) as path:
            np.save(path, image)
    with staged(catalogue.folder() / "CREDITS.txt") as path:
        path.write_text(photographs.credits_text(), encoding="utf-8")
    return [images[name] for name in catalogue.TEST_PHOTOGRAPHS]


def _make_network(network: catalogue.Network, images: list[Array]) -> None:
    crops = photographs.calibration_crops(network.image_size)
    if not network.by_default:
        crops = crops[::2]  # these are large, and calibration is most of the time
    float_model = export(network, crops)
    calibration = ({catalogue.INPUT_NAME: crop} for crop in crops)
    int8_model = quantise(float_model, calibration, operators=network.quantised_operators)
    for precision, model in (("float", float_model), ("int8", int8_model)):
        destination = catalogue.model_path(network.name, precision)
        dependence = _input_dependence(model, images)
        summary = f"{destination.name}: photographs change the output by {dependence:.0%} or more"
        if dependence < _LEAST_INPUT_DEPENDENCE:
            sys.exit(f"{summary}; under {_LEAST_INPUT_DEPENDENCE:.0%} a comparison proves nothing")
        if precision == "int8" and (gap := _oracle_gap(model, images[0])) > dependence / 4:
            sys.exit(f"{summary}, but onnxruntime's own two answers differ by {gap:.0%}")
        with staged(destination) as path:
            onnx.save(model, path)
        print(summary, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/zoo", description=__doc__)
    parser.add_argument("networks", nargs="*", help=catalogue.SELECTION_HELP)
    parser.add_argument("--force", action="store_true", help="remake files that exist")
    arguments = parser.parse_args()
    try:
        networks = catalogue.select(arguments.networks)
    except ValueError as error:
        parser.error(str(error))
    sizes = {network.image_size for network in networks}
    images = {size: _make_photographs(size) for size in sizes}
    for network in networks:
        paths = [catalogue.model_path(network.name, each) for each in catalogue.PRECISIONS]
        if arguments.force or not all(path.is_file() for path in paths):
            _make_network(network, images[network.image_size])
    print(catalogue.folder())


if __name__ == "__main__":
    main()
