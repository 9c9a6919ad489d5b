"""Small models from ONNX's text form."""

import numpy as np
import onnx
import onnx.parser

from regression.case import Case


def parse(opset: int, graph: str) -> Case:
    """Outputs need only a type. Float inputs are standard normal, and others are 0 to 2."""
    heading = (
        f'<ir_version: 10, opset_import: ["": {opset}, "local": 1, "com.microsoft": 1]> graph '
    )
    model = onnx.parser.parse_model(heading + graph)
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    random = np.random.default_rng(0)
    feeds = {}
    for each in model.graph.input:
        shape = [axis.dim_value for axis in each.type.tensor_type.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type)
        values = (
            random.standard_normal(shape) if dtype.kind == "f" else random.integers(0, 3, shape)
        )
        feeds[each.name] = np.asarray(values, dtype)
    return Case(model, feeds)
