"""Nodes whose inputs are all constants."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from hwneuron.errors import InputError
from hwneuron.network.onnx.curves import TEMPLATES
from hwneuron.network.onnx.elementwise import legacy_aligned
from hwneuron.network.onnx.files import Array, read_tensor
from hwneuron.network.onnx.layout import RESHAPES, SELECTIONS
from hwneuron.network.onnx.node import Node

# Their values do not depend on the shape that they are given, but only their size.
FILLS = ("ConstantOfShape", "Expand")
_ARITHMETIC = "Cast CastLike Clip Round Mod And Or Sum Mean MatMul Gemm ReduceProd ReduceSum ReduceMean ReduceMax Range"
# Each takes a time that the sizes of its inputs and outputs bound.
FOLDABLE = frozenset((*TEMPLATES, *RESHAPES, *SELECTIONS, *FILLS, *_ARITHMETIC.split(), "Tile", "Size"))
_LISTED = {"value_float": np.float32, "value_int": np.int64, "value_string": np.str_}
_PRODUCTS_PER_VALUE = 64


def stated(node: Node, folder: Path) -> Array:
    """The value of a Constant node."""
    if "value" in node.attributes:
        return read_tensor(node.attributes["value"], folder, node.budget)
    for name, value in node.attributes.items():
        if kind := _LISTED.get(name.removesuffix("s")):
            return np.array(value).astype(kind)
    raise InputError("it holds no dense tensor. Export the network with dense weights.")


def folded(node: Node) -> list[Array]:
    if any(attribute.t.data_location == onnx.TensorProto.EXTERNAL for attribute in node.proto.attribute):
        raise InputError("its attribute is stored outside the model. Export the network as one file.")
    inputs = legacy_aligned(node)
    # Quantised weights are float64, and ONNX does not mix types.
    if node.op != "CastLike" and any(value is not None and value.dtype == np.float64 for value in inputs):
        inputs = [v.astype(np.float64) if v is not None and v.dtype.kind == "f" else v for v in inputs]
    if node.opset < 7 and node.get("broadcast", 0) and node.op != "Gemm":
        proto = onnx.NodeProto(op_type=node.op, output=node.proto.output)
        node = replace(node, proto=proto, opset=7)
    node = replace(node, inputs=inputs)
    node.budget.spend(sum(value.size for value in inputs if value is not None))
    shapes = node.output_shapes()
    if node.op in ("MatMul", "Gemm"):
        node.budget.spend(int(np.prod(shapes[0])) * max(inputs[0].shape) // _PRODUCTS_PER_VALUE)
    return node.evaluate(inputs)
