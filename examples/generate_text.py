#!/usr/bin/env python3
"""Text or speech in, text out: `vnpu generate` with a tokenizer.

Needs `pip install tokenizers`, and numpy for speech.

Options that are not listed here, such as --max-tokens and --target, go to `vnpu generate`.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tokenizers import Tokenizer

BUILT = Path(__file__).resolve().parent.parent / "build/release/bin/vnpu"
END_OF_TEXT = ("<|endoftext|>", "<|im_end|>", "<|end_of_text|>", "<|eot_id|>", "<eos>", "</s>")
SETTINGS = ("config.json", "generation_config.json", "generation.json")


def find_beside(model: Path, name: str) -> Path | None:
    """Model hubs keep such a file beside the model, or beside the model's folder."""
    places = (folder / name for folder in (model, *model.absolute().parents[:2]))
    return next((place for place in places if place.is_file()), None)


def speech_options(model: Path, wav: str, folder: Path) -> list[str]:
    config = find_beside(model, "config.json")
    bands = json.loads(config.read_text(encoding="utf-8")).get("num_mel_bins", 80) if config else 80
    features = folder / "features.npy"
    converter = Path(__file__).with_name("log_mel.py")
    command = [sys.executable, str(converter), wav, str(features), f"--bands={bands}"]
    if status := subprocess.run(command, check=False).returncode:
        sys.exit(status)
    return ["--input", f"input_features={features}"]


def text_options(tokenizer: Tokenizer, text: str, folder: Path) -> list[str]:
    tokens = folder / "prompt.txt"
    tokens.write_text(",".join(map(str, tokenizer.encode(text).ids)), encoding="utf-8")
    return ["--prompt", str(tokens)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("model", type=Path, help="an ONNX decoder, or the model's folder")
    parser.add_argument("prompt", help="text; for Whisper, a WAV file")
    parser.add_argument("--tokenizer", type=Path, help="a tokenizer.json; default: the model's")
    parser.add_argument("--vnpu", default=shutil.which("vnpu") or BUILT, help="the executable")
    arguments, options = parser.parse_known_args()
    path = arguments.tokenizer or find_beside(arguments.model, "tokenizer.json")
    if path is None or not path.is_file():
        parser.error("there is no tokenizer.json; name one with --tokenizer")
    if not shutil.which(arguments.vnpu):
        parser.error(f"{arguments.vnpu} is missing; run scripts/build, or give --vnpu")
    tokenizer = Tokenizer.from_file(str(path))
    stops = [token for token in map(tokenizer.token_to_id, END_OF_TEXT) if token is not None]
    knows_its_end = any((arguments.model / name).is_file() for name in SETTINGS)
    has_stop = any(option.partition("=")[0] == "--stop" for option in options)
    if stops and not knows_its_end and not has_stop:
        options += ["--stop", ",".join(map(str, stops))]

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if arguments.prompt.lower().endswith(".wav"):
            options += speech_options(arguments.model, arguments.prompt, folder)
        else:
            options += text_options(tokenizer, arguments.prompt, folder)
        result = folder / "report.json"
        command = [arguments.vnpu, "generate", arguments.model, "--json", result, *options]
        done = subprocess.run(command, stdout=sys.stderr, check=False)
        if done.returncode == 0:
            report = json.loads(result.read_text(encoding="utf-8"))
            prompt = [] if "encoder_prompt" in report else report["prompt"]
            print(tokenizer.decode(prompt + (report["tokens"] or [])))
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
