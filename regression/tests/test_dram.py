"""vnpu dram. The model's own tests are in hw_models/ddr/tests."""

import pytest


def test_a_sequential_trace_reaches_the_reference_rates(vnpu, tmp_path):
    trace = tmp_path / "sequential.trace"
    trace.write_text("".join(f"{64 * index:#x} READ\n" for index in range(50_000)))
    report = vnpu.report("dram", trace, "--target", "edge16")
    assert report["fraction_of_peak"] == pytest.approx(0.950, abs=0.01)  # DRAMsim3's
    assert report["row_hits"] + report["row_misses"] + report["row_conflicts"] == 50_000
    assert report["row_hit_rate"] > 0.98
    assert vnpu.report("dram", trace)["bandwidth_gb_per_s"] == pytest.approx(60, rel=0.1)


def test_one_read_takes_a_row_miss(vnpu, tmp_path):
    (trace := tmp_path / "one.trace").write_text("0 READ\n")
    assert "30.0 ns" in vnpu.succeed("dram", trace, "--target", "edge16")


def test_a_bad_line_is_named(vnpu, tmp_path):
    (trace := tmp_path / "bad.trace").write_text("0 READ\n40 FETCH\n")
    done = vnpu.call("dram", trace)
    assert done.returncode == 2
    assert "bad.trace:2" in done.stderr
