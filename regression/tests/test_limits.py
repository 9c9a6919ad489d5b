"""Input past a limit is refused in little time and memory, and files are whole or absent."""

import resource
import signal
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper

from regression.graph_builder import GraphBuilder
from regression.runner import EXAMPLE, executable
from regression.single_node import Given, single_node

FRUGAL = {resource.RLIMIT_DATA: 256 << 20, resource.RLIMIT_CPU: 10}


def call_within(limits, *arguments, **options):
    def set_limits():
        for kind, limit in (limits | {resource.RLIMIT_CORE: 0}).items():
            resource.setrlimit(kind, (limit, limit))

    command = [executable(), *arguments]
    return subprocess.run(
        command, preexec_fn=set_limits, capture_output=True, text=True, check=False, **options
    )


def assert_refused_frugally(path, complaint, *options):
    done = call_within(FRUGAL, "run", path, *options)
    assert done.returncode == 2, done.stderr
    assert complaint in done.stderr


def value(name, shape):
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def model_of(nodes, shape=(4,), constants=(), **options):
    graph = helper.make_graph(nodes, "graph", [value("x", shape)], [value("y", None)], constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    return helper.make_model(graph, opset_imports=opsets, **options)


def relu(result="y"):
    return helper.make_node("Relu", ["x"], [result])


def test_too_many_nodes(model_file):
    # Messages that follow each other in a file are merged.
    more = onnx.ModelProto(graph=onnx.GraphProto(node=[relu()] * 1000)).SerializeToString()
    model_file.write_bytes(model_of([relu()]).SerializeToString() + more * 1000)
    assert_refused_frugally(model_file, "1,000,000 nodes")


def test_too_many_bytes(model_file):
    with model_file.open("wb") as file:
        file.truncate(3 << 30)
    assert_refused_frugally(model_file, "limit")


@pytest.mark.parametrize(
    ("shape", "complaint"),
    [
        ((1,) * 13, "13 axes"),
        ((2**31,), "extent"),
        ((2**20, 2**20), "limit"),
        ((2**18,) * 2, "DDR"),
    ],
)
@pytest.mark.parametrize("mode", ["full", "timing"])
def test_too_large_a_tensor(model_file, shape, complaint, mode):
    onnx.save(model_of([relu()], shape), model_file)
    assert_refused_frugally(model_file, complaint, "--mode", mode)


def test_too_many_positions_to_rotate(model_file):
    table = np.ones((4, 1), np.float32)
    case = single_node("com.microsoft.RotaryEmbedding", Given(table), [0], table, table)
    case.model.graph.input[0].CopyFrom(value("x0", (1, 2**30, 2)))
    assert_refused_frugally(case.save(model_file), "positions; the limit is")


def test_a_constant_that_claims_more_than_its_file_holds(model_file):
    constant = onnx.TensorProto(name="c", data_type=onnx.TensorProto.FLOAT, dims=[2**30])
    constant.data_location = onnx.TensorProto.EXTERNAL
    constant.external_data.add(key="location", value=model_file.name)
    model = model_of([helper.make_node("Add", ["x", "c"], ["y"])], (1,), [constant])
    model_file.write_bytes(model.SerializeToString())
    assert_refused_frugally(model_file, "truncated")


def nested_ifs(depth):
    model = model_of([], constants=[helper.make_tensor("yes", onnx.TensorProto.BOOL, [], [True])])
    graph, result = model.graph, "y"
    for level in range(depth):
        node = graph.node.add(op_type="If", input=["yes"], output=[result])
        result = f"y{level}"
        other = helper.make_graph([relu(result)], "else", [], [value(result, None)])
        node.attribute.append(helper.make_attribute("else_branch", other))
        graph = node.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
        graph.output.add(name=result)
    graph.node.append(relu(result))
    return model


def test_subgraphs_nest_up_to_the_limit(vnpu, model_file):
    model_file.write_bytes(nested_ifs(32).SerializeToString())
    run = vnpu.run(model_file, {"x": np.array([-1, 0, 1, 2], np.float32)})
    assert run.outputs[0].tolist() == [0, 0, 1, 2]
    model_file.write_bytes(nested_ifs(33).SerializeToString())
    assert_refused_frugally(model_file, "nested more than 32")


@pytest.mark.parametrize(("last", "complaint"), [("f0", "recursive"), ("Relu", "1,000,000 nodes")])
def test_functions_that_multiply_their_nodes(model_file, last, complaint):
    def call(name, source, result):
        return helper.make_node(name, [source], [result], domain="" if name == "Relu" else "local")

    names = [f"f{level}" for level in range(30)]
    functions = [
        helper.make_function(
            "local", name, ["x"], ["y"], [call(callee, "x", "t"), call(callee, "t", "y")], []
        )
        for name, callee in zip(names, [*names[1:], last], strict=True)
    ]
    onnx.save(model_of([call("f0", "x", "y")], functions=functions), model_file)
    assert_refused_frugally(model_file, complaint)


def test_too_much_simulated_time(model_file):
    assert_refused_frugally(EXAMPLE, "--timeout", "--timeout", "100000s")
    product = helper.make_node("MatMul", ["x", "x"], ["y"])
    onnx.save(model_of([product], (32768, 32768)), model_file)
    assert_refused_frugally(
        model_file, "--timeout", "--set", "matrix.clock=1MHz", "--target=edge16"
    )


def test_timing_mode_does_not_hold_the_tensors(model_file):
    """The input has 512 MiB. A small parent is needed, since a child starts with its peak."""
    nodes = [helper.make_node("ReduceMax", ["x"], ["y"], axes=[1])]
    onnx.save(model_of(nodes, (8192, 16384)), model_file)
    measure = (
        "import resource, subprocess, sys; subprocess.check_output(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [executable(), "run", model_file, "--mode", "timing"]
    assert int(subprocess.check_output([sys.executable, "-c", measure, *command])) < 128 << 10


@pytest.fixture
def product():
    g = GraphBuilder()
    return g.finish(g.matmul(g.input(2, 64), 16))


def test_a_model_in_the_layout_of_hugging_faces_cache_loads(vnpu, product, tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/main/onnx"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    model = product.save(snapshot / "model.onnx", weights_file="model.onnx_data")
    expected = vnpu.run(model, product.feeds).output_bytes
    for number, path in enumerate(sorted(snapshot.iterdir())):
        path.rename(blobs / str(number))
        path.symlink_to(f"../../../blobs/{number}")
    assert vnpu.run(model, product.feeds).output_bytes == expected


@pytest.mark.parametrize(
    "location", ["../weights", "./../weights", "a/../../weights", "{}/weights"]
)
@pytest.mark.parametrize("mode", ["full", "timing"])
def test_external_data_outside_the_folder_is_refused(vnpu, product, tmp_path, location, mode):
    model = onnx.load(
        product.save(tmp_path / "model.onnx", weights_file="weights"), load_external_data=False
    )
    (entry,) = (each for each in model.graph.initializer[0].external_data if each.key == "location")
    entry.value = location.format(tmp_path)
    (tmp_path / "folder/a").mkdir(parents=True)
    (moved := tmp_path / "folder/model.onnx").write_bytes(model.SerializeToString())
    done = vnpu.call("run", moved, "--mode", mode)
    assert done.returncode == 2
    assert "outside the model's folder" in done.stderr


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize(
    ("command", "option"),
    [("compile", "-o")]
    + [
        ("run", each)
        for each in ("--json", "--html", "--trace", "--vcd", "--register-trace", "--output-dir")
    ],
)
def test_a_write_that_is_cut_short_leaves_the_old_file(tmp_path, command, option, is_killed):
    """A limit on the size of files stands for a full disk. Its signal, if not ignored, kills."""
    old = tmp_path / "output_0.npy"
    old.write_text("old")
    arguments = (command, EXAMPLE, option, tmp_path if option == "--output-dir" else old)
    done = call_within({resource.RLIMIT_FSIZE: 100}, *arguments, restore_signals=is_killed)
    assert done.returncode == (-signal.SIGXFSZ if is_killed else 2), done.stderr
    assert is_killed or f"cannot write '{old}'" in done.stderr
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(old, "old")]
