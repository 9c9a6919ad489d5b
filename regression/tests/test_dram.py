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


@pytest.mark.parametrize(
    "text",
    [
        "0x1000 READ 0\n0x2040 WRITE 0\n",
        "0x1000 P_MEM_RD 0\n0x2040 P_MEM_WR 0\n",
        "0x1000 R\n0x2040 W\n",
        "LD 4096\nST 0x2040\n",
    ],
)
def test_other_simulators_traces(vnpu, tmp_path, text):
    (plain := tmp_path / "plain.trace").write_text("1000 READ\n2040 WRITE\n")
    (other := tmp_path / "other.trace").write_text(text)
    assert vnpu.report("dram", other) == vnpu.report("dram", plain)


def test_a_request_waits_for_its_issue_cycle(vnpu, tmp_path):
    """DDR4-3200's clock is 0.625 ns. The second read comes 1,000 ns later, and hits in 16.25."""
    (trace := tmp_path / "late.trace").write_text("0 READ 100\n0 READ 1700\n")
    report = vnpu.report("dram", trace, "--target", "edge16")
    assert report["duration_ns"] == pytest.approx(1016.25, abs=0.1)


def test_high_addresses_wrap_only_when_asked(vnpu, tmp_path):
    (trace := tmp_path / "high.trace").write_text("0x40 R\n0xffff000000000040 R\n")
    assert "--wrap" in vnpu.call("dram", trace).stderr
    report = vnpu.report("dram", trace, "--wrap", "--target", "edge16")
    assert (report["row_misses"], report["row_hits"]) == (1, 1)


def test_a_bad_line_is_named(vnpu, tmp_path):
    (trace := tmp_path / "bad.trace").write_text("0 READ\n40 FETCH\n")
    done = vnpu.call("dram", trace)
    assert done.returncode == 2
    assert "bad.trace:2" in done.stderr
