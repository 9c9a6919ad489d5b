"""`sweep` and `generate`, through the executable that the package holds."""

import contextlib
import csv
import json
import logging
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ._model import Model, serialised
from ._options import option_name, option_words, word, words
from ._program import warn_of
from ._report import Report
from .errors import CheckFailed, DeviceFailure, Error, InputError, InternalError

_EXECUTABLE = Path(__file__).parent / "bin/vnpu"
_CHECK_FAILED = 1
_ERRORS: dict[int, type[Error]] = {2: InputError, 3: DeviceFailure}
_TOKEN_OPTIONS = ("prompt", "decoder_prompt", "stop", "force")
_TEXT_COLUMNS = ("bound_by", "error")


def sweep(model: Model, vary: Mapping[str, Any], **options: Any) -> list[dict[str, Any]]:
    """Does what `vnpu sweep` does, and returns the rows of its table, for `pandas.DataFrame`.

    `vary` gives each target key or option a list of values, or a range such as "256KiB..8MiB".
    A point that failed has its message under "error". `output_dir` keeps the page and reports.
    """
    axes = [f"{_axis_name(key)}={','.join(_axis_words(each))}" for key, each in vary.items()]
    with tempfile.TemporaryDirectory(prefix="vnpu-") as name:
        results = Path(options.pop("output_dir", None) or Path(name, "results"))
        _execute("sweep", model, {"vary": axes, "output_dir": results, **options}, name)
        with (results / "sweep.csv").open(encoding="utf-8", newline="") as table:
            rows = list(csv.DictReader(table))
    return [{column: _cell(column, text) for column, text in row.items()} for row in rows]


def generate(model: Model, prompt: Iterable[int] | None = None, **options: Any) -> Report:
    """Does what `vnpu generate` does. The report has the generated token IDs under "tokens".

    `input` may hold arrays, by name: those of a speech or image encoder.
    """
    options["prompt"] = prompt
    with tempfile.TemporaryDirectory(prefix="vnpu-") as name:
        for option in _TOKEN_OPTIONS:
            if isinstance(tokens := options.get(option), Iterable) and not isinstance(tokens, str):
                listed = np.ravel(list(tokens))
                file = Path(name, f"{option}.npy")
                options[option] = _array_file(listed, file) if listed.size else None
        files = {kind: Path(name, f"report.{kind}") for kind in ("json", "html")}
        files |= {
            kind: Path(options[kind]) for kind in files if options.get(kind) not in (None, "-")
        }
        done = _execute("generate", model, {**options, **files}, name)
        data, page = (file.read_text(encoding="utf-8") for file in files.values())
    report = Report(json.loads(data), lambda: done.stdout, lambda: page)
    warn_of(report.get("warnings", ()))
    if done.returncode == _CHECK_FAILED:
        raise CheckFailed(f"a check failed:\n{report.text()}", report)
    return report


def _file_of(model: Model, folder: str) -> Path:
    if not isinstance(model, onnx.ModelProto | bytes):
        return Path(model)
    (path := Path(folder, "model.onnx")).write_bytes(serialised(model))
    return path


def _array_file(value: Any, path: Path) -> Any:
    if isinstance(value, str | os.PathLike):
        return value
    np.save(path, np.asarray(value))
    return path


def _axis_name(key: str) -> str:
    return key if "." in key else option_name(key)


def _axis_words(values: Any) -> list[str]:
    spelt = {"True": "on", "False": "off", "None": "none"}
    return [spelt.get(each, each) for each in words(values)]


def _cell(column: str, text: str) -> Any:
    try:
        return text or None if column in _TEXT_COLUMNS else json.loads(text)
    except ValueError:
        return text or None


def _arguments(options: Mapping[str, Any]) -> Sequence[str]:
    arguments = []
    for keyword, value in options.items():
        name = option_name(keyword)
        if isinstance(value, bool | np.bool_):
            arguments += [f"--{name}"] if value else []
        elif value is not None:
            arguments += [f"--{name}={each}" for each in option_words(name, value)]
    return arguments


def _execute(
    subcommand: str, model: Model, options: dict[str, Any], folder: str
) -> subprocess.CompletedProcess[str]:
    """Returns if the command succeeded, or ended with a check that failed."""
    if isinstance(inputs := options.get("input"), Mapping):
        options["input"] = {
            name: _array_file(value, Path(folder, f"input_{index}.npy"))
            for index, (name, value) in enumerate(inputs.items())
        }
    path = word(_file_of(model, folder))
    command = [word(_EXECUTABLE), subcommand, *_arguments(options), "--", path]
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            output, errors = process.communicate()
        except BaseException:
            process.send_signal(signal.SIGINT)  # it ends its own children
            with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                process.communicate(timeout=5)
            process.kill()
            raise
    status = process.returncode
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    if status not in (0, _CHECK_FAILED):
        raise _error_of(status, errors)
    if errors:
        logging.getLogger("vnpu").info("%s", errors.rstrip())
    return subprocess.CompletedProcess(command, status, output, errors)


def _error_of(status: int, errors: str) -> Exception:
    """`errors` is what the command wrote, in which warnings may come before its last message."""
    if unknown := re.search(r"not expected:.* --([\w-]+)", errors):
        return TypeError(f"there is no option '{unknown[1].replace('-', '_')}'")
    message = re.split(r"(?m)^vnpu: [a-z ]+: ", errors)[-1].strip()
    return _ERRORS.get(status, InternalError)(message or f"vnpu ended with status {status}")
