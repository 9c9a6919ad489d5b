"""Gather, Scatter and MaxUnpool: exact in any size of VTCM, and linear in their sizes."""

import numpy as np
import pytest

from regression.case import Case
from regression.graph_builder import GraphBuilder
from regression.oracle import Oracle
from regression.tests.helpers import indices

MACHINES = {
    "roomy": ("--target", "edge16"),
    "spilling": ("--target", "edge16", "--set", "vtcm.size=16KiB"),
    "four_cores": ("--target", "quad", "--set", "vtcm.size=64KiB"),
}


def computed(g, *shape, dtype=np.float32):
    x = g.input(*shape, dtype=dtype)
    return g.node("Add", x, x)


def scatter_elements(shape, picks, axis, reduction, dtype=np.float32):
    return lambda g: g.node(
        "ScatterElements",
        *(g.input(*shape, dtype=dtype), indices(g, shape[axis], *picks)),
        g.input(*picks, dtype=dtype),
        axis=axis,
        reduction=reduction,
    )


def unpool(shape, **window):
    def build(g):
        ties = g.input(*shape, values=g.random.integers(0, 5, shape).astype(np.float32))
        pooled, places = g.outputs("MaxPool", 2, ties, **window)
        return [g.node("MaxUnpool", g.node("Neg", pooled), places, **window), places]

    return build


def pool_indices(shape, **window):
    return lambda g: g.outputs("MaxPool", 2, g.input(*shape), **window)[1]


TABLES = {
    "gather_rows": lambda g: g.node("Gather", computed(g, 300, 40), indices(g, 300, 2, 450)),
    "gather_few_rows": lambda g: g.node("Gather", computed(g, 900, 130), indices(g, 900, 7)),
    "gather_columns": lambda g: g.node(
        "Gather", computed(g, 5, 3001, dtype=np.int32), indices(g, 3001, 777), axis=1
    ),
    "gather_constant_rows": lambda g: g.node(
        "Gather", g.input(4000, 64), g.integers(*g.random.integers(0, 4000, 99))
    ),
    "gather_elements": lambda g: g.node(
        "GatherElements", computed(g, 2, 1500, 9), indices(g, 1500, 2, 801, 9), axis=1
    ),
    "gather_bytes": lambda g: g.node(
        "Gather", g.input(30011, dtype=np.uint8), indices(g, 30011, 9001)
    ),
    "scatter_rows": lambda g: g.node(
        "ScatterND", computed(g, 20, 15, 70), indices(g, 15, 400, 2), g.input(400, 70)
    ),
    "scatter_rows_of_a_long_table": lambda g: g.node(
        "Neg",
        g.node("ScatterND", g.input(3000, 2, 17), indices(g, 99, 300, 1), g.input(300, 2, 17)),
    ),
    "scatter_one_row": lambda g: g.node(
        "ScatterND", g.input(1, 70), indices(g, 1, 1, 1), g.input(1, 70)
    ),
    "scatter_flat": scatter_elements((9001,), (7001,), 0, "none", np.int64),
    "scatter_bytes": scatter_elements((3, 5000), (3, 999), 1, "none", np.int8),
    **{
        f"scatter_{how}": scatter_elements((2, 700, 9), (2, 901, 7), 1, how)
        for how in ("none", "add", "mul", "min", "max")
    },
    "unpool": unpool((2, 3, 40, 70), kernel_shape=(2, 2), strides=(2, 2)),
    "unpool_overlapping": unpool((1, 5, 21, 33), kernel_shape=(3, 3), strides=(2, 2)),
    "unpool_given_indices": lambda g: g.node(
        "MaxUnpool",
        g.input(1, 2, 30, 30),
        g.input(1, 2, 30, 30, values=g.random.integers(0, 7200, 1800)),
        kernel_shape=(2, 2),
        strides=(2, 2),
    ),
    "pool_indices": pool_indices((2, 2, 9, 11), kernel_shape=(3, 2), pads=(1, 1, 1, 0)),
    "pool_indices_by_column": pool_indices((1, 2, 5, 7, 4), kernel_shape=(2,) * 3, storage_order=1),
}


def case_of(build):
    g = GraphBuilder(opset=18)
    result = build(g)
    return g.finish(*(result if isinstance(result, list) else [result]))


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("name", TABLES)
def test_exact(vnpu, model_file, name, machine):
    case = case_of(TABLES[name])
    options = ("--check", "--precision", "fp32", *MACHINES[machine])
    run = vnpu.run(case.save(model_file), case.feeds, *options)
    for actual, expected in zip(run.outputs, Oracle(case.model).run(case.feeds), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)
    assert run.timing_faults() == []


def test_pool_indices_of_a_wide_input_do_not_depend_on_the_precision(vnpu, model_file):
    case = case_of(TABLES["pool_indices"])
    run = vnpu.run(case.save(model_file), case.feeds, "--check", "--precision", "fp16")
    np.testing.assert_array_equal(run.outputs[0], Oracle(case.model).run(case.feeds)[0])


def test_many_updates_are_summed_in_f32(vnpu, model_file):
    """In fp16 the sum would stop at 2,048."""
    g = GraphBuilder(opset=18)
    ones = g.node("Abs", g.input(3000, values=np.ones(3000, np.float32)))
    places = g.input(3000, values=np.zeros(3000, np.int64))
    total = g.node("ScatterElements", g.constant([0, 0]), places, ones, reduction="add")
    case = g.finish(g.node("Neg", total))
    assert vnpu.run(case.save(model_file), case.feeds, "--check").outputs[0].tolist() == [-3000, 0]


@pytest.mark.parametrize("machine", MACHINES)
def test_indices_outside_the_table(vnpu, model_file, machine):
    """onnxruntime refuses them. A Gather takes the nearest end, and a Scatter does nothing."""
    g = GraphBuilder()
    table = g.input(3000, 2, values=np.arange(6000, dtype=np.int32))
    pairs = indices(g, 2, 6, 2)
    updates = g.constant(-np.arange(1, 7), np.int32)
    model = g.finish(
        g.node("GatherND", g.node("Abs", table), pairs), g.node("ScatterND", table, pairs, updates)
    ).model
    outside = np.array([[3000, 0], [-3001, 1], [2**32 + 1, 0], [5, 2], [5, -3], [-1, -1]])
    case = Case(model, {"x": np.arange(6000, dtype=np.int32).reshape(3000, 2), "x1": outside})
    run = vnpu.run(case.save(model_file), case.feeds, "--check", *MACHINES[machine])
    assert run.outputs[0].tolist() == [5998, 1, 5998, 11, 10, 5999]
    assert run.outputs[1].ravel().tolist() == [*range(5999), -6]


def test_a_row_outside_a_long_table_is_dropped(vnpu, model_file):
    g = GraphBuilder()
    places = g.input(4, 1, values=np.array([3000, 7, -3001, -1]))
    case = g.finish(g.node("ScatterND", g.input(3000, 32), places, g.input(4, 32)))
    run = vnpu.run(case.save(model_file), case.feeds, "--check", *MACHINES["spilling"])
    expected = case.feeds["x1"].copy()
    expected[[7, -1]] = case.feeds["x2"][[1, 3]]
    np.testing.assert_array_equal(run.outputs[0], expected)


LARGE = {
    "gather_rows": lambda g: g.node("Gather", computed(g, 40000, 64), indices(g, 40000, 40000)),
    "gather_elements": lambda g: g.node(
        "GatherElements", g.input(32, 20000), indices(g, 20000, 32, 20000), axis=1
    ),
    "scatter_rows": lambda g: g.node(
        "ScatterND", g.input(30000, 48), indices(g, 30000, 9000, 1), g.input(9000, 48)
    ),
    "scatter_many_rows": lambda g: g.node(
        "ScatterND", g.input(150000, 32), indices(g, 150000, 20000, 1), g.input(20000, 32)
    ),
    "scatter_elements": scatter_elements((32, 20000), (32, 10000), 1, "add"),
    "unpool": lambda g: unpool((1, 24, 180, 240), kernel_shape=(2, 2), strides=(2, 2))(g)[0],
}


@pytest.mark.parametrize("name", LARGE)
def test_a_table_larger_than_vtcm_costs_a_few_passes(vnpu, model_file, name):
    case = case_of(LARGE[name])
    report = vnpu.report("run", case.save(model_file), "--target", "edge16", "--mode", "timing")
    tensors = [*case.feeds.values(), *Oracle(case.model).run(case.feeds)]
    bytes_per_cycle = 25.6  # edge16's DDR at its peak
    assert report["cycles"] < 4 * sum(each.nbytes for each in tensors) / bytes_per_cycle


def test_a_program_states_the_command_set_that_it_needs(vnpu, model_file, tmp_path):
    def version(*arguments):
        report = vnpu.report("run", *arguments, "--mode", "timing")
        return report["program"]["fingerprint"]["command_set_version"]

    assert version(case_of(lambda g: computed(g, 9)).save(model_file)) == 1
    program, source = tmp_path / "scatter.vnpu", tmp_path / "scatter.s"
    vnpu.succeed("compile", case_of(TABLES["scatter_one_row"]).save(model_file), "-o", program)
    assert version(program) == 2

    text = vnpu.succeed("disasm", program)

    def assemble(statement):
        source.write_text(text.replace("command_set_version=2", statement))
        vnpu.succeed("asm", source, "-o", program)

    assemble("")
    assert version(program) == 2
    assemble("command_set_version=1")
    assert "needs version 2 of the command set" in vnpu.call("verify", program).stdout
    assemble("command_set_version=3")
    assert "command set version 3" in vnpu.call("run", program, "--mode", "timing").stderr


def test_a_scatter_of_no_rows_changes_nothing(vnpu, model_file):
    g = GraphBuilder()
    table = g.input(4, 9, dtype=np.int32)
    places, rows = g.constant(np.zeros((0, 1)), np.int64), g.constant(np.zeros((0, 9)), np.int32)
    case = g.finish(g.node("ScatterND", table, places, rows))
    run = vnpu.run(case.save(model_file), case.feeds)
    assert np.array_equal(run.outputs[0], case.feeds["x"])
