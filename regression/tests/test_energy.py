"""The energy of a run, and what sweep and regress do with it."""

import csv
import json
import shutil

import pytest

from regression.graph_builder import GraphBuilder
from regression.runner import EXAMPLE, ROOT
from regression.tests.helpers import RELEASE, assemble

TIMED = ("--mode", "timing")


def run_assembly(vnpu, text, target="edge16"):
    program = assemble(vnpu, text + "\nend", "--target", target)
    return vnpu.report("run", program, "--target", target, *TIMED)


def active(energy):
    return {name: part["active_uj"] for name, part in energy["components"].items()}


def test_a_product_takes_the_energy_worked_out_on_paper(vnpu):
    """1024 x 64 by 64 x 32 in int8 to int32, in 8 tiles of 128 rows, on an array of 32 x 64."""
    report = run_assembly(vnpu, (ROOT / "examples/assembly/product.s").read_text())
    energy = report["energy"]
    x, w, y, line = 1024 * 64, 64 * 32, 1024 * 32 * 4, 128
    by_dma = x + w + y + 288
    # Each tile reads its rows, two whole arrays of weights and three lines of parameters.
    by_matrix = x + 8 * (2 * 32 * 64 + 3 * line) + y
    # Packing w reads a line for each of its 64 rows, shuffles it in two stages, and writes w.
    by_vector, slots = 64 * line + w, 64 * 2
    # Beside the commands come a few small job records, each of which takes a burst of 64 bytes.
    control = energy["events"]["ddr_bytes"] - (x + w + y)
    assert 0 <= control - report["ddr"]["control_bytes"] <= 4 * 64
    picojoules = {
        "matrix": 1024 * 64 * 32 * 0.1 + 1024 * 32 * 1.69,
        "vector": slots * 27,
        "vtcm": (by_dma + by_matrix + by_vector) * 1.75,
        "link": 0,
        "ddr": (x + w + y + control) * 162.5,
        "core": 0,
    }
    assert active(energy) == pytest.approx({name: pj / 1e6 for name, pj in picojoules.items()})
    # The core, 8 x 1,024 MACs, 4 vector units, 2 MiB and a channel. A mW is a pJ a cycle at 1 GHz.
    idle_pj = (20 + 8 * 2 + 4 * 5 + 2 * 5 + 60) * report["cycles"]
    assert energy["total_uj"] == pytest.approx((sum(picojoules.values()) + idle_pj) / 1e6)
    assert energy["average_mw"] == pytest.approx(1e6 * energy["total_uj"] / report["cycles"])


def test_a_short_run_of_ddr_costs_a_whole_burst(vnpu):
    def ddr_bytes(rows):
        text = f""".input name=x type=u8 shape=[65536]
            load.argument result=r1 index=2
            dma.copy source=r1 destination_space=vtcm bytes=2 rows={rows} planes=1
              source_row_stride=256 destination_row_stride=2"""
        return run_assembly(vnpu, text)["energy"]["events"]["ddr_bytes"]

    assert ddr_bytes(200) - ddr_bytes(100) == 100 * 64


def test_a_send_costs_each_core_that_receives_it(vnpu):
    text = """load.core result=r1
        branch condition=not_equal a=r1 b=0 distance=done
        dma.send cores=14 bytes=4096 rows=1 planes=1 source_space=vtcm
        done:"""
    events = run_assembly(vnpu, text, "quad")["energy"]["events"]
    assert (events["link_bytes"], events["vtcm_bytes"]) == (3 * 4096, 4 * 4096)


def test_the_layers_and_the_components_add_up_in_either_mode(vnpu):
    report = vnpu.report("run", EXAMPLE, *TIMED)
    energy = report["energy"]
    total = pytest.approx(energy["total_uj"])
    assert sum(layer["energy"]["total_uj"] for layer in report["layers"]) == total
    assert sum(sum(part.values()) for part in energy["components"].values()) == total
    assert energy["events"]["int8_macs"] >= report["macs"]
    assert vnpu.report("run", EXAMPLE)["energy"] == energy
    assert "energy" not in vnpu.report("run", EXAMPLE, "--mode", "functional")
    assert "not checked against silicon" in vnpu.succeed("run", EXAMPLE, *TIMED)


def test_energies_change_neither_the_program_nor_its_cycles(vnpu):
    dearer = ("--set", "energy.ddr_byte_pj=128")
    programs = [vnpu.folder / name for name in ("plain.vnpu", "dearer.vnpu")]
    vnpu.succeed("compile", EXAMPLE, "-o", programs[0])
    vnpu.succeed("compile", EXAMPLE, "-o", programs[1], *dearer)
    assert programs[0].read_bytes() == programs[1].read_bytes()
    before, after = (vnpu.report("run", programs[0], *TIMED, *more) for more in ((), dearer))
    assert before["cycles"] == after["cycles"]
    expected = active(before["energy"])
    expected["ddr"] *= 2
    assert active(after["energy"]) == pytest.approx(expected)


def test_a_target_without_energies_takes_the_default_ones(vnpu):
    report = vnpu.report("run", EXAMPLE, "--target", RELEASE / "full_target.toml", *TIMED)
    assert report["resolved_target"]["energy.ddr_byte_pj"] == 64
    assert report["energy"]["total_uj"] > 0


@pytest.mark.parametrize(
    ("quantised", "options", "event"),
    [
        (False, (), "fp16_macs"),
        (False, ("--precision", "bf16"), "bf16_macs"),
        (True, (), "int8_macs"),
    ],
)
def test_macs_are_counted_by_their_type(vnpu, model_file, quantised, options, event):
    g = GraphBuilder()
    case = g.finish(g.matmul(g.input(64, 128), 96))
    (case.quantised() if quantised else case).save(model_file)
    events = vnpu.report("run", model_file, *TIMED, *options)["energy"]["events"]
    macs = {name: count for name, count in events.items() if name.endswith("_macs") and count}
    assert macs == {event: 64 * 128 * 96}


def test_a_sweep_marks_exactly_the_points_that_nothing_beats(vnpu):
    vary = ("--vary", "ddr.channels=1..32", "--vary", "energy.vtcm_byte_pj=1,2")
    text = vnpu.succeed("sweep", EXAMPLE, "--output-dir", vnpu.folder, *vary)
    with (vnpu.folder / "sweep.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    costs = [(float(row["latency_us"]), float(row["energy_uj"])) for row in rows]
    unbeaten = [
        not any(other != own and other[0] <= own[0] and other[1] <= own[1] for other in costs)
        for own in costs
    ]
    assert [row["on_pareto_front"] == "true" for row in rows] == unbeaten
    assert 1 < sum(unbeaten) < len(rows)
    assert f"Pareto front: {sum(unbeaten)} points" in text


def test_a_suite_gates_on_energy_only_if_asked(vnpu):
    shutil.copy(EXAMPLE, vnpu.folder / "cnn.onnx")
    suite = vnpu.folder / "suite.toml"

    def regress(*options, ddr_pj=64, tolerance='energy_uj = "2%"'):
        suite.write_text(
            f'models = "cnn.onnx"\noptions.only = "--set energy.ddr_byte_pj={ddr_pj}"\n'
            f"[tolerances]\n{tolerance}"
        )
        done = vnpu.call("regress", suite, "--output-dir", vnpu.folder / "results", *options)
        return done.returncode, done.stdout

    assert regress("--update")[0] == regress()[0] == regress(ddr_pj=80, tolerance="")[0] == 0
    status, text = regress(ddr_pj=80)
    assert (status, "regressed" in text, "energy_uj" in text) == (1, True, True)

    (baseline,) = (vnpu.folder / "suite.baselines").iterdir()
    early = json.loads(baseline.read_text())
    del early["energy"]
    baseline.write_text(json.dumps(early))
    assert regress(tolerance="")[0] == 0
    status, text = regress()
    assert (status, "the baseline has no energy_uj; --update" in text) == (1, True)
