"""vnpu calibrate, and what the estimator does with its tables."""

import csv
import io

import pytest

from regression.runner import EXAMPLE, ROOT
from regression.tests.helpers import assemble

SHIPPED = ROOT / "compiler/cost/tables"
READ = (
    "load.argument result=r1 index={}\ndma.copy destination_space=vtcm source=r1 planes=1 {}\nend"
)
STREAM = "bytes=65536 rows=64 source_row_stride=65536"
BUFFERS = ".absent_data bytes=0x400000\n.memory spill_fill_buffer_size=0x400000\n"
PRODUCT = """matrix.multiply input_type={0} weight_type={0} output_type={0} kernel_height=1
  kernel_width=1 input_height=1 output_height=1 input_width=512 output_width=512 channels=512
  columns=512 input_pixel_stride=1024
end"""
PROGRAMS = {
    "weights": BUFFERS + READ.format(0, STREAM),
    "other": BUFFERS + READ.format(1, STREAM),
    "integer": PRODUCT.format("i8"),
    "float": PRODUCT.format("f16"),
}


def rows_of(target):
    return list(csv.reader(io.StringIO((SHIPPED / f"{target}.csv").read_text())))


def save(path, rows, **style):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **style).writerows(rows)
    return path


def test_the_shipped_tables_are_those_of_the_shipped_targets(vnpu):
    """If this fails, run: vnpu calibrate --shipped compiler/cost/tables"""
    for target in vnpu.report("targets")["targets"]:
        costs = vnpu.report("estimate", EXAMPLE, "--target", target["name"])["estimate"]["costs"]
        own = {"source": "tables", "measured_on": target["name"]}
        assert costs == {"memory": own, "compute": own}
    assert vnpu.succeed("calibrate") == (SHIPPED / "sm8650.csv").read_text()


def test_an_altered_target_has_analytical_defaults_until_it_is_calibrated(vnpu, tmp_path):
    altered = ("--set", "ddr.channels=2")
    costs = vnpu.report("estimate", EXAMPLE, *altered)["estimate"]["costs"]
    assert costs["compute"]["source"] == "tables"
    assert costs["memory"] == {
        "source": "analytical",
        "reason": "ddr.channels differs from the tables of sm8650",
    }
    vnpu.succeed("calibrate", *altered, "-o", tables := tmp_path / "tables.csv")
    report = vnpu.report("run", EXAMPLE, *altered, "--cost-tables", tables)
    assert report["estimate"]["costs"]["memory"]["source"] == "tables"
    assert report["estimate"]["expected_cycles"] == pytest.approx(report["cycles"], rel=0.15)


@pytest.mark.parametrize("halved", PROGRAMS)
def test_a_row_prices_its_own_kind_of_work_and_no_other(vnpu, tmp_path, halved):
    rows = rows_of("sm8650")
    for row in rows:
        if row[1] == halved and row[0] != "round_trip":
            row[5] = str(float(row[5]) / 2)
    tables = save(tmp_path / "tables.csv", rows, delimiter=";", quoting=csv.QUOTE_ALL)
    for subject, text in PROGRAMS.items():
        program = assemble(vnpu, text)
        before, after = (
            vnpu.report("estimate", program, *options)["estimate"]
            for options in ((), ("--cost-tables", tables))
        )
        work = "compute_cycles" if subject in ("integer", "float") else "data_movement_cycles"
        assert after[work] / before[work] == pytest.approx(2 if subject == halved else 1, rel=0.01)
        for end in ("lower_cycles", "upper_cycles"):
            assert after[end] == before[end]


def with_decimal_commas(rows):
    return [[*row[:5], *(field.replace(".", ",") for field in row[5:])] for row in rows]


@pytest.mark.parametrize(
    ("change", "delimiter"),
    [
        (lambda rows: [row[::-1] for row in rows], ","),
        (lambda rows: [["note", *row, ""] for row in rows], "\t"),
        (lambda rows: [["Costs"], [], rows[0], *sorted(rows[1:], reverse=True)], ","),
        (lambda rows: [*rows[:-1], [*rows[-1], "a note without a heading"]], ","),
        (with_decimal_commas, ";"),
        (with_decimal_commas, ","),
    ],
)
def test_tables_load_as_a_spreadsheet_saves_them(vnpu, tmp_path, change, delimiter):
    rows = rows_of("edge16")
    for row in rows:
        if row[0] == "matrix":
            row[5] = str(float(row[5]) / 4)

    def estimate(*options):
        return vnpu.report("estimate", EXAMPLE, "--target", "edge16", *options)["estimate"]

    expected = estimate("--cost-tables", save(tmp_path / "a.csv", rows))
    assert expected != estimate()
    saved = save(tmp_path / "b.csv", change(rows), delimiter=delimiter)
    assert estimate("--cost-tables", saved) == expected


@pytest.mark.parametrize(
    ("row", "column", "text", "message"),
    [
        (0, 0, "kind", "cost tables start with the columns"),
        (1, 5, "2", ":2: the format is 2"),
        (-1, 0, "tensor", "the table is 'tensor'"),
        (-1, 5, "0", "is not a share of the peak"),
        (3, 5, "1,024", "may be a fraction or thousands"),
        (-1, 1, "integer", "an earlier row has the same benchmark"),
    ],
)
def test_bad_tables_are_refused(vnpu, tmp_path, row, column, text, message):
    rows = rows_of("edge16")
    rows[row][column] = text
    done = vnpu.call("estimate", EXAMPLE, "--cost-tables", save(tmp_path / "bad.csv", rows))
    assert done.returncode == 2
    assert message in done.stderr
