#!/usr/bin/env python3
"""Text in, text out: `vnpu generate` with a tokenizer. Needs `pip install tokenizers`.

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


def find_tokenizer(model: Path) -> Path | None:
    """Model hubs keep it beside the model, or beside the model's folder."""
    places = (folder / "tokenizer.json" for folder in (model, *model.absolute().parents[:2]))
    return next((place for place in places if place.is_file()), None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("model", type=Path, help="an ONNX decoder, or a folder from --save")
    parser.add_argument("prompt")
    parser.add_argument("--tokenizer", type=Path, help="a tokenizer.json; default: the model's")
    parser.add_argument("--vnpu", default=shutil.which("vnpu") or BUILT, help="the executable")
    arguments, options = parser.parse_known_args()
    path = arguments.tokenizer or find_tokenizer(arguments.model)
    if path is None or not path.is_file():
        parser.error("there is no tokenizer.json; name one with --tokenizer")
    if not shutil.which(arguments.vnpu):
        parser.error(f"{arguments.vnpu} is missing; run scripts/build, or give --vnpu")
    tokenizer = Tokenizer.from_file(str(path))
    prompt = tokenizer.encode(arguments.prompt).ids
    stops = [token for token in map(tokenizer.token_to_id, END_OF_TEXT) if token is not None]
    if stops and "--stop" not in options:
        options += ["--stop", ",".join(map(str, stops))]

    with tempfile.TemporaryDirectory() as folder:
        tokens, result = Path(folder) / "prompt.txt", Path(folder) / "report.json"
        tokens.write_text(",".join(map(str, prompt)), encoding="utf-8")
        command = [
            arguments.vnpu,
            "generate",
            arguments.model,
            "--prompt",
            tokens,
            "--json",
            result,
        ]
        done = subprocess.run([*command, *options], stdout=sys.stderr, check=False)
        if done.returncode == 0:
            report = json.loads(result.read_text(encoding="utf-8"))
            print(tokenizer.decode(prompt + (report["tokens"] or [])))
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
