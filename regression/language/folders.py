"""Holds `vnpu generate` on Optimum's exports against what Optimum generates on onnxruntime."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from regression import long_run
from regression.language import catalogue
from regression.language.comparison import LEAST_SAME_TOKENS, listed
from regression.runner import ROOT, Argument, Report, Vnpu

_MIB = 2**20
_MOST_ROUNDS_OF_ADVICE = 3


def print_header() -> None:
    long_run.print_header(
        *("model", "fp32 tokens", "16-bit type", "its tokens", "encoder, ms"),
        *("cross-attention cache, ms", "first token, ms", "tokens/s"),
        *("cross-attention's share of a token", "its cache, MiB"),
    )


def _source_options(vnpu: Vnpu, folder: Path, prompt: list[int]) -> list[Argument]:
    if prompt:
        return ["--prompt", listed(prompt)]
    features = vnpu.folder / "features.npy"
    converter = ROOT / "examples/log_mel.py"
    subprocess.run([sys.executable, converter, folder / "speech.wav", features], check=True)
    return ["--input", f"input_features={features}"]


def _encoder_cells(report: Report) -> tuple[list[str], list[str]]:
    """Those before the first token's time, and those after the rate."""
    if "encoder" not in report:
        return ["", ""], ["", ""]
    decode = report["decode"]
    return (
        [f"{report[job]['latency_us'] / 1000:.2f}" for job in ("encoder", "cross_attention")],
        [
            f"{decode['cross_attention_cycles'] / decode['cycles']:.0%}",
            f"{report['cross_cache_bytes'] / _MIB:.2f}",
        ],
    )


def _overflow_complaints(
    vnpu: Vnpu, command: list[Argument], expected: list[int]
) -> dict[str, bool]:
    """Follows the advice of fp16's warnings until there are none."""
    options = ["--mode", "functional"]
    report = vnpu.report(*command, *options)
    is_told = any("overflows fp16" in warning for warning in report["warnings"])
    for _ in range(_MOST_ROUNDS_OF_ADVICE):
        if not report["warnings"]:
            break
        print(f"fp16: {report['warnings'][0]}", file=sys.stderr)
        options += shlex.split(report["warnings"][0].partition("; compile with ")[2])
        report = vnpu.report(*command, *options)
    return {
        "fp16 is not told which tensor overflows": not is_told,
        "the advice does not cure fp16": bool(report["warnings"]) or report["tokens"] != expected,
    }


def check_folder(vnpu: Vnpu, name: str) -> list[str]:
    """Prints the model's row, and returns its faults."""
    folder = catalogue.folder(name)
    reference = json.loads((folder / "reference.json").read_text(encoding="utf-8"))
    expected = reference["tokens"]
    command = ["generate", folder, *_source_options(vnpu, folder, reference["prompt"])]
    command += ["--max-tokens", str(catalogue.OPTIMUM_TOKENS)]
    narrow_type = "bf16" if name in catalogue.BEYOND_FP16 else "fp16"
    exact = vnpu.report(*command, "--precision", "fp32", "--mode", "functional")
    # Near ties are common among seeded logits, so such a model is fed the reference's tokens.
    is_seeded = name in catalogue.OPTIMUM_SEEDED
    forcing = ["--force", listed(expected)] if is_seeded else []
    narrow = vnpu.report(*command, *forcing, "--precision", narrow_type, "--check")
    same = [
        sum(a == b for a, b in zip(report["tokens"], expected, strict=False))
        for report in (exact, narrow)
    ]
    before, after = _encoder_cells(narrow)
    long_run.print_row(
        *(f"`{name}`", f"{same[0]} of {len(expected)}", narrow_type),
        *(f"{same[1]} of {len(expected)}", *before),
        *(
            f"{narrow['time_to_first_token_us'] / 1000:.2f}",
            f"{narrow['decode']['tokens_per_s']:.0f}",
        ),
        *after,
    )
    jobs = [narrow[key] for key in ("encoder", "cross_attention", "prefill") if key in narrow]
    complaints = {
        "fp32 gives other tokens": exact["tokens"] != expected,
        f"{narrow_type} gives other tokens": same[1] < LEAST_SAME_TOKENS * len(expected)
        if is_seeded
        else narrow["tokens"] != expected,
        "a job's cycles are outside the estimated range": not all(
            job["estimate"]["within_range"] for job in [*jobs, *narrow["by_context"]]
        ),
    }
    complaints |= {f"{narrow_type} is warned about": bool(narrow["warnings"])}
    if name in catalogue.BEYOND_FP16:
        complaints |= _overflow_complaints(vnpu, command, expected)
    return [f"{name}: {complaint}" for complaint, holds in complaints.items() if holds]
