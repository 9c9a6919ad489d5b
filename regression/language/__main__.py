"""Holds `vnpu generate` against onnxruntime, the streaming limit and its host budgets."""

import argparse
import resource
import tempfile
from pathlib import Path

from regression import long_run
from regression.language import catalogue, folders
from regression.language.comparison import (
    LEAST_COSINE,
    LEAST_SAME_TOKENS,
    continue_with_onnxruntime,
    continue_with_vnpu,
    with_int4_weights,
)
from regression.language.synthetic import QWEN_SHAPED
from regression.runner import Report, Vnpu

_TOKENS = 32
_LEAST_SHARE_OF_LIMIT = 0.8
_LARGE = "qwen-shaped"
_MOST_COMPILE_S, _MOST_TOKEN_S, _MOST_GIB = 60, 10, 4
_MIB = 2**20


def _share_of_limit(figures: Report) -> float:
    return float(figures["tokens_per_s"] / figures["limit_tokens_per_s"])


def _estimate_faults(name: str, report: Report) -> list[str]:
    within = all(
        job["estimate"]["within_range"] for job in [report["prefill"], *report["by_context"]]
    )
    return [] if within else [f"{name}: a job's cycles are outside the estimated range"]


def _check_model(vnpu: Vnpu, name: str) -> list[str]:
    source = name.removesuffix(catalogue.INT4)
    model, prompt = catalogue.folder(source) / "model.onnx", catalogue.SEEDED_PROMPT
    if source in catalogue.PRETRAINED:
        prompt = [int(word) for word in (model.parent / "prompt.txt").read_text("utf-8").split(",")]
    if source != name:
        model = with_int4_weights(model, vnpu.folder / "int4.onnx")
    expected = continue_with_onnxruntime(model, prompt, _TOKENS)
    exact, _ = continue_with_vnpu(
        vnpu, model, expected, "--precision", "fp32", "--mode", "functional"
    )
    narrow, report = continue_with_vnpu(vnpu, model, expected, "--check", forced=True)
    same, cosine = narrow.same_tokens(expected), narrow.least_cosine(expected)
    decode = report["decode"]
    long_run.print_row(
        f"`{name}`",
        f"{round(exact.same_tokens(expected) * _TOKENS)} of {_TOKENS}",
        f"{round(same * _TOKENS)} of {_TOKENS}",
        f"{cosine:.6f}",
        f"{report['time_to_first_token_us'] / 1000:.2f}",
        f"{decode['tokens_per_s']:.0f}",
        f"{_share_of_limit(decode):.1%}",
        f"{decode['bytes_per_token']['weights'] / _MIB:.1f}",
    )
    complaints = {
        "fp32 gives other tokens": exact.tokens != expected.tokens,
        "fp16 gives too many other tokens": same < LEAST_SAME_TOKENS,
        "fp16's logits are too far off": not cosine >= LEAST_COSINE,
        # The others are bound by their commands' start-up and the matrix unit, not by their bytes.
        "decode is too far below the streaming limit": name in catalogue.PRETRAINED
        and _share_of_limit(decode) < _LEAST_SHARE_OF_LIMIT,
    }
    faults = [f"{name}: {complaint}" for complaint, holds in complaints.items() if holds]
    return faults + _estimate_faults(name, report)


def _check_large_model(vnpu: Vnpu) -> list[str]:
    """It must run before any other, as the peak memory is that of all commands so far."""
    model = QWEN_SHAPED.save(vnpu.folder / "large.onnx")
    long_run.print_header(
        *("target", "compile, s", "a token, s", "peak GiB", "first token, ms"),
        *("tokens/s at 513", "at 4,096", "of the limit", "prefill spill / fill, MiB", "decode"),
    )
    faults = []
    for target in ("sm8650", "sm8350"):
        report = vnpu.report(
            *("generate", model, "--mode", "timing", "--target", target, "--context", "4096"),
            *("--prompt-length", "512", "--chunk", "512", "--max-tokens", "2"),
        )
        peak_gib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / _MIB
        compile_s, token_s = report["host"]["compile_s"], report["decode"]["simulate_s"]
        rows = report["by_context"]
        long_run.print_row(
            *(f"`{target}`", f"{compile_s:.1f}", f"{token_s:.1f}", f"{peak_gib:.2f}"),
            f"{report['time_to_first_token_us'] / 1000:.0f}",
            *(f"{row['tokens_per_s']:.1f}" for row in (rows[0], rows[-1])),
            f"{min(map(_share_of_limit, rows)):.1%}",
            *(
                f"{memory['spill_bytes'] / _MIB:.0f} / {memory['fill_bytes'] / _MIB:.0f}"
                for memory in report["memory"].values()
            ),
        )
        faults += _estimate_faults(target, report)
        if compile_s > _MOST_COMPILE_S or token_s > _MOST_TOKEN_S or peak_gib > _MOST_GIB:
            faults.append(f"{target}: {_LARGE} is over its budget of host time or memory")
    print()
    return faults


def main() -> None:
    from_optimum = [*catalogue.OPTIMUM_PRETRAINED, *catalogue.OPTIMUM_SEEDED]
    known = [_LARGE, *catalogue.PRETRAINED, *catalogue.QUANTISED, *catalogue.SEEDED, *from_optimum]
    parser = argparse.ArgumentParser(prog="scripts/long-run language", description=__doc__)
    parser.add_argument("models", nargs="*", help=f"default: all of {', '.join(known)}")
    names = parser.parse_args().models or known
    exported = [name for name in names if name != _LARGE and name not in from_optimum]
    in_folders = [name for name in names if name in from_optimum]
    for name in exported + in_folders:
        if not catalogue.folder(name.removesuffix(catalogue.INT4)).is_dir():
            maker = "--optimum" if name in from_optimum else "--language"
            advice = f"run scripts/zoo {maker}" if name in known else "see --help"
            parser.error(f"there is no model {name}; {advice}")
    with tempfile.TemporaryDirectory() as folder:
        vnpu = Vnpu(Path(folder))
        faults = _check_large_model(vnpu) if _LARGE in names else []
        if exported:
            long_run.print_header(
                *("model", "fp32 tokens", "fp16 tokens", "fp16 least cosine"),
                *("first token, ms", "tokens/s", "of the limit", "weights a token, MiB"),
            )
        for name in exported:
            faults += _check_model(vnpu, name)
        if in_folders:
            print()
            folders.print_header()
        for name in in_folders:
            faults += folders.check_folder(vnpu, name)
    long_run.finish(faults)


if __name__ == "__main__":
    main()
