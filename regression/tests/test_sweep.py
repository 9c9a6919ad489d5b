"""vnpu sweep."""

import csv

import pytest

from regression.runner import EXAMPLE


def sweep(vnpu, model, *options, status=0):
    done = vnpu.call("sweep", model, "--output-dir", vnpu.folder / "results", *options)
    assert done.returncode == status, done.stderr
    with (vnpu.folder / "results/sweep.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file)), done.stdout


def test_the_spill_cliff_is_where_single_runs_put_it(vnpu, network, model_file):
    network.save(model_file)
    options = ("--disable", "depth-first")
    rows, text = sweep(vnpu, model_file, "--vary", "vtcm.size=2MiB,64KiB..1MiB", *options)
    sizes = ["64KiB", "128KiB", "256KiB", "512KiB", "1MiB", "2MiB"]
    assert [row["vtcm.size"] for row in rows] == [sizes[-1], *sizes[:-1]]
    (cliff,) = (row for row in rows if row["at_spill_cliff"] == "true")
    below = sizes[sizes.index(cliff["vtcm.size"]) - 1]
    fitting, spilling = (
        vnpu.report("run", model_file, "--mode", "timing", "--set", f"vtcm.size={size}", *options)
        for size in (cliff["vtcm.size"], below)
    )
    assert fitting["memory"]["spill_bytes"] == 0 < spilling["memory"]["spill_bytes"]
    assert int(cliff["cycles"]) == fitting["cycles"]
    assert f"nothing spills at vtcm.size={cliff['vtcm.size']}, but" in text
    assert f"does at {below}," in text


def test_keys_and_options_multiply(vnpu):
    rows, _ = sweep(
        vnpu, EXAMPLE, "--vary", "core.clock=0.5GHz..1GHz:250MHz", "--vary", "disable=none,prefetch"
    )
    assert [(row["core.clock"], row["disable"]) for row in rows] == [
        (clock, off) for clock in ("500MHz", "750MHz", "1GHz") for off in ("none", "prefetch")
    ]
    alone = vnpu.report("run", EXAMPLE, "--set", "core.clock=750MHz", "--disable", "prefetch")
    assert int(rows[3]["cycles"]) == alone["cycles"] != int(rows[2]["cycles"])


def test_ranges_may_overlap(vnpu):
    rows, _ = sweep(vnpu, EXAMPLE, "--vary", "vtcm.size=256KiB..512KiB,512KiB..1MiB")
    assert [row["vtcm.size"] for row in rows] == ["256KiB", "512KiB", "1MiB"]


def test_a_fixed_program_is_not_recompiled(vnpu):
    vary = (
        "--vary",
        "vector.units=1,4",
        "--vary",
        "matrix.columns=32,128",
        "--disable",
        "prefetch",
    )
    recompiled, _ = sweep(vnpu, EXAMPLE, *vary)
    fixed, text = sweep(vnpu, EXAMPLE, *vary, "--fixed-program", status=1)
    assert [row["error"] for row in recompiled] == [""] * 4
    assert "compiled for exactly 4 vector units" in fixed[0]["error"]
    assert "vector.units=1 matrix.columns=32 failed" in text
    assert fixed[2]["cycles"] == recompiled[2]["cycles"]

    program = vnpu.folder / "program.vnpu"
    vnpu.succeed("compile", EXAMPLE, "--disable", "prefetch", "-o", program)
    alone = vnpu.report("run", program, "--set", "matrix.columns=128")
    assert int(fixed[3]["cycles"]) == alone["cycles"]


def test_a_value_stays_text(vnpu):
    rows, _ = sweep(vnpu, EXAMPLE, "--vary", 'target=edge16,=1+1,</script><b>"', status=1)
    assert [row["target"] for row in rows] == ["edge16", "'=1+1", '</script><b>"']
    assert "<b>" not in (vnpu.folder / "results/sweep.html").read_text().split("<!--")[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "say what to vary"),
        ("--vary vtcm.sise=1MiB", "did you mean 'vtcm.size'"),
        ("--vary vtcm.size=2MiB..1MiB", "a range must rise"),
        ("--vary vtcm.size=1MiB..8MiB:0", "a range must rise"),
        ("--vary vtcm.size=1MiB..8MiB:1", "at most 10000 points"),
        ("--vary ddr.channels=1,,2", "an empty value"),
        ("--vary ddr.channels=1 --vary DDR.channels=2", "twice"),
        ("--vary relax-precision=1", "on or off"),
        ("--vary precision=fp16,fp32 --fixed-program", "cannot vary it"),
    ],
)
def test_a_bad_sweep_is_refused(vnpu, options, message):
    done = vnpu.call("sweep", EXAMPLE, "--output-dir", vnpu.folder / "results", *options.split())
    assert done.returncode == 2
    assert message in done.stderr
