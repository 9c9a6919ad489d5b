"""2:4 sparse weights give the bytes of the dense product, sooner."""

import numpy as np
import pytest

from regression.graph_builder import GraphBuilder
from regression.precisions import DENSE, matrix_cycles, pruned
from regression.tests.helpers import effect_of


def layer(kind, *, spoil=False):
    g = GraphBuilder(opset=21)
    shape, axis = {"conv": ((70, 188, 3, 3), 1), "matmul": ((1020, 250), 0)}[kind]
    weights = pruned(g.random.standard_normal(shape) / 20, axis)
    if spoil:
        np.moveaxis(weights, axis, -1)[-1, ..., -3:] = 0.1
    if kind == "conv":
        x = g.input(1, 188, 14, 14)
        return g.finish(g.node("Conv", x, g.constant(weights), g.weights(70), pads=(1, 1, 1, 1)))
    return g.finish(g.node("MatMul", g.input(256, 1020), g.constant(weights)))


def sparse_products(run):
    return int(effect_of("sparse-weights", run.report).split()[0])


@pytest.mark.parametrize("kind", ["conv", "matmul"])
@pytest.mark.parametrize(
    "quantisation", [None, {}, {"signed_weights": False}, {"activation_bits": 16}], ids=str
)
def test_the_dense_result_in_fewer_cycles(vnpu, model_file, kind, quantisation):
    case = layer(kind) if quantisation is None else layer(kind).quantised(**quantisation)
    case.save(model_file)
    sparse, dense, tiled = (
        vnpu.run(model_file, case.feeds, "--check", "--target", "edge16", *options)
        for options in [(), DENSE, ("--set", "vtcm.size=32KiB")]
    )
    assert sparse.output_bytes == dense.output_bytes == tiled.output_bytes
    assert (sparse_products(sparse), sparse_products(dense)) == (1, 0)
    assert matrix_cycles(sparse.report) <= 0.6 * matrix_cycles(dense.report)
    assert sparse.report["ddr"]["read_bytes"] < dense.report["ddr"]["read_bytes"]
    assert sparse.timing_faults() == []
    assert sparse.report["matrix_utilisation"] <= 1


@pytest.mark.parametrize("kind", ["conv", "matmul"])
def test_three_weights_in_the_last_run_make_a_layer_dense(assert_agrees, kind):
    assert sparse_products(assert_agrees(layer(kind))) == 1
    assert sparse_products(assert_agrees(layer(kind, spoil=True))) == 0


def test_a_target_without_the_feature(vnpu, model_file, tmp_path):
    case, without = layer("matmul"), ("--set", "matrix.sparsity=0")
    case.save(model_file)
    assert sparse_products(vnpu.run(model_file, case.feeds, *without)) == 0
    vnpu.succeed("compile", model_file, "-o", program := tmp_path / "sparse.vnpu")
    done = vnpu.call("run", program, *without)
    assert done.returncode == 2
    assert "matrix.sparsity" in done.stderr
