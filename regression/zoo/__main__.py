"""Makes the zoo's float and int8 models and their sample inputs, and prints their folder."""

import argparse
import functools
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download

from regression.files import staged
from regression.oracle import Feeds, Oracle, quantise, relative_l2
from regression.zoo import applications, catalogue, encoders, photographs
from regression.zoo.export import export

# Three times the int8 tolerance: the answer to another sample can never pass for the right one.
_LEAST_INPUT_DEPENDENCE = 0.15
_PUBLISHED_FILES = {"float": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}


def _input_dependence(model: bytes, samples: list[Feeds]) -> float:
    """The smallest relative L2 distance between the first outputs for two different samples."""
    oracle = Oracle(model)
    outputs = [oracle.run(feeds)[0] for feeds in samples]
    return min(relative_l2(one, other) for one, other in itertools.permutations(outputs, 2))


def _oracle_gap(model: bytes, feeds: Feeds) -> float:
    """Between fused and unfused runs. The zoo check allows twice this, so it must stay small."""
    return relative_l2(Oracle(model, fused=False).run(feeds)[0], Oracle(model).run(feeds)[0])


@functools.cache
def _make_photographs(size: int) -> None:
    for name in photographs.PHOTOGRAPHS:
        with staged(catalogue.photograph_path(name, size)) as path:
            np.save(path, photographs.centre_crop(name, size))
    with staged(catalogue.folder() / "CREDITS.txt") as path:
        path.write_text(photographs.credits_text(), encoding="utf-8")


def _make_samples(network: catalogue.Network) -> None:
    if network.reads_images:
        _make_photographs(network.image_size)
        return
    for name, files in catalogue.samples(network).items():
        made = (
            encoders.sentence(network, name) if network.reads_text else encoders.spectrogram(name)
        )
        for input_name, destination in files.items():
            with staged(destination) as path:
                np.save(path, made[input_name])


def _models(network: catalogue.Network, samples: list[Feeds]) -> Iterator[bytes]:
    """The contents of its file at each precision, float first."""
    if network.source == "published":
        for precision in network.precisions:
            yield Path(
                hf_hub_download(network.identifier, _PUBLISHED_FILES[precision])
            ).read_bytes()
        return
    calibration = samples
    if network.reads_images:
        crops = photographs.calibration_crops(network.image_size)
        if not network.by_default:
            crops = crops[::2]  # these are large, and calibration is most of the time
        calibration = [{catalogue.INPUT_NAME: crop} for crop in crops]
    model: onnx.ModelProto = export(network, calibration)
    yield model.SerializeToString()
    yield quantise(model, calibration, operators=network.quantised_operators).SerializeToString()


def _make_network(network: catalogue.Network) -> None:
    samples = list(catalogue.load_samples(network).values())
    for precision, model in zip(network.precisions, _models(network, samples), strict=False):
        destination = catalogue.model_path(network.name, precision)
        dependence = _input_dependence(model, samples)
        summary = f"{destination.name}: samples change the output by {dependence:.0%} or more"
        if dependence < _LEAST_INPUT_DEPENDENCE:
            sys.exit(f"{summary}; under {_LEAST_INPUT_DEPENDENCE:.0%} a comparison proves nothing")
        if precision == "int8" and (gap := _oracle_gap(model, samples[0])) > dependence / 4:
            sys.exit(f"{summary}, but onnxruntime's own two answers differ by {gap:.0%}")
        with staged(destination) as path:
            path.write_bytes(model)
        print(summary, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/zoo", description=__doc__)
    parser.add_argument(
        "networks",
        nargs="*",
        help=f"{catalogue.SELECTION_HELP}; also {' '.join(catalogue.APPLICATIONS)}",
    )
    parser.add_argument("--force", action="store_true", help="remake files that exist")
    arguments = parser.parse_args()
    names = [name for name in arguments.networks if name not in catalogue.APPLICATIONS]
    try:
        networks = catalogue.select(names) if names or not arguments.networks else []
    except ValueError as error:
        parser.error(str(error))
    for network in networks:
        _make_samples(network)
        paths = [catalogue.model_path(network.name, each) for each in network.precisions]
        if arguments.force or not all(path.is_file() for path in paths):
            _make_network(network)
    for name in arguments.networks:
        if name not in names and (
            arguments.force or not catalogue.model_path(name, "float").is_file()
        ):
            applications.make(name)
    print(catalogue.folder())


if __name__ == "__main__":
    main()
