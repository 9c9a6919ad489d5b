"""Models that are more than one pass through layers: post-processing, refinement and branches."""

import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import torch
import torchvision
from huggingface_hub import hf_hub_download

from regression.files import staged
from regression.oracle import Array, Feeds
from regression.zoo import catalogue, encoders, photographs
from regression.zoo.export import to_onnx
from regression.zoo.seeding import seeded

_SSDLITE_SIZE = 320
_CLASS_GAIN = 4  # as initialised, every class scores about the same
_RAFT_SIZE = 256
_RAFT_SHIFT = 5  # pixels between the two frames
_SILERO_PACKAGE = "silero-vad==6.3"  # from its makers, under the MIT licence
_SILERO_FILE = "silero_vad/data/silero_vad.onnx"
_SOUND_SAMPLES = 16_000
_PIPER_VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_PHONEMES = {
    "weather": "ɪt wɪl ɹeɪn ɔl deɪ.",  # noqa: RUF001
    "recipe": "stɜ ðə sup, ænd æd sʌm sɔlt.",
    "question": "wɛɹ ɪz ðə steɪʃən?",  # noqa: RUF001
}

Samples = dict[str, Feeds]


class _FinalFlow(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.raft = torchvision.models.optical_flow.raft_small()

    def forward(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        flow: torch.Tensor = self.raft(first, second)[-1]
        return flow


def _pixels(name: str, size: int) -> Array:
    return photographs.without_normalisation(photographs.centre_crop(name, size))


def _ssdlite() -> tuple[bytes, Samples]:
    """With its score threshold, TopK and non-maximum suppression. Pixels are from 0 to 1."""
    module = torchvision.models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
    crops = photographs.calibration_crops(_SSDLITE_SIZE)[::2]
    seeded(module, [photographs.without_normalisation(crop) for crop in crops])
    with torch.no_grad():
        for block in module.head.classification_head.module_list:
            block[-1].weight *= _CLASS_GAIN
    samples = {name: {"x": _pixels(name, _SSDLITE_SIZE)} for name in catalogue.TEST_PHOTOGRAPHS}
    model = to_onnx(module, samples["cat"], dynamo=False, outputs=("boxes", "scores", "labels"))
    return model.SerializeToString(), samples


def _raft_small() -> tuple[bytes, Samples]:
    """With 12 updates of the flow. Pixels are from -1 to 1."""
    samples = {}
    for name in catalogue.TEST_PHOTOGRAPHS:
        scene = 2 * _pixels(name, _RAFT_SIZE + _RAFT_SHIFT) - 1
        samples[name] = {
            "first": scene[..., :_RAFT_SIZE, :_RAFT_SIZE].copy(),
            "second": scene[..., _RAFT_SHIFT:, _RAFT_SHIFT:].copy(),
        }
    model = to_onnx(_FinalFlow(), samples["cat"], dynamo=False, outputs=("flow",))
    return model.SerializeToString(), samples


def _silero_vad() -> tuple[bytes, Samples]:
    """As published, with a branch for each sampling rate. A sample is a second of sound."""
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder]
        subprocess.run([sys.executable, "-m", "pip", *download, _SILERO_PACKAGE], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            model = wheel.read(_SILERO_FILE)
    return model, {
        name: {"sound": encoders.waveform(name)[:_SOUND_SAMPLES].astype(np.float32)}
        for name in catalogue.TEST_SOUNDS
    }


def _piper() -> tuple[bytes, Samples]:
    """A text-to-speech voice, as published. The samples turn both kinds of noise off."""
    repository, file = _PIPER_VOICE
    settings = json.loads(Path(hf_hub_download(repository, f"{file}.json")).read_bytes())
    samples: Samples = {}
    for name, phonemes in _PHONEMES.items():
        symbols = f"^_{'_'.join(phonemes)}_$"
        ids = [number for symbol in symbols for number in settings["phoneme_id_map"][symbol]]
        samples[name] = {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array([0, 1, 0], np.float32),
        }
    return Path(hf_hub_download(repository, file)).read_bytes(), samples


def make(name: str) -> None:
    torch.manual_seed(0)
    makers = {
        "ssdlite": _ssdlite,
        "raft_small": _raft_small,
        "silero_vad": _silero_vad,
        "piper": _piper,
    }
    model, samples = makers[name]()
    for sample, destination in catalogue.application_samples(name).items():
        with staged(destination) as path:
            np.savez(path, allow_pickle=False, **samples[sample])
    with staged(catalogue.model_path(name, "float")) as path:
        path.write_bytes(model)
