"""Reading a dense network from an ONNX graph, by following the data from node to node."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from hwneuron.errors import InputError
from hwneuron.network.model import Network
from hwneuron.network.onnx import constants, elementwise, heads, layout, products, quantisers
from hwneuron.network.onnx.files import Budget, load_model, read_tensor
from hwneuron.network.onnx.node import Handler, Node
from hwneuron.network.onnx.signal import Layout, Signal, Stage, check_weights
from hwneuron.network.onnx.writer import as_written

_OLDEST_OPSET = 6
_ANY_BATCH = 13  # stands for a batch size that the graph leaves open
_STANDARD = ("", "ai.onnx", "ai.onnx.ml")
_QONNX = ("qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas")
_ON_EITHER = quantisers.HANDLERS | {"Shape": layout.shape_of}
_ON_DATA = elementwise.HANDLERS | products.HANDLERS | layout.HANDLERS | heads.HANDLERS | _ON_EITHER
_ON_CONSTANTS: dict[str, Handler] = {**dict.fromkeys(constants.FOLDABLE, constants.folded), **_ON_EITHER}


def read_onnx(path: Path) -> Network:
    try:
        # Overflow and NaN are looked for after each node, which the error can then name.
        with np.errstate(all="ignore"):
            return _Reader(load_model(path), path).network()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class _Reader:
    def __init__(self, model: onnx.ModelProto, path: Path) -> None:
        self._model, self._graph, self._path, self._budget = model, model.graph, path, Budget()
        versions = [entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")]
        self._opset = max(versions, default=onnx.defs.onnx_opset_version())
        if self._opset < _OLDEST_OPSET:
            raise InputError(f"its opset is {self._opset}. Export the network with opset {_OLDEST_OPSET} or later.")
        self._values: dict[str, Any] = {
            t.name: read_tensor(t, path.parent, self._budget) for t in self._graph.initializer
        }
        self._batch_is_open = False
        self._from_batch_size: set[str] = set()

    def network(self) -> Network:
        if written := as_written(self._model, self._values, self._path.stem):
            return written
        names = self._declare_inputs()
        for number, proto in self._needed_nodes():
            try:
                self._run(proto)
            except Exception as error:  # nothing has checked the graph, so NumPy and onnx may raise anything
                cause = str(error) if isinstance(error, InputError) else _malformed(error)
                raise InputError(f"node {proto.name or number!r} ({proto.op_type}): {cause}") from error
        outputs = {output.name: self._values.get(output.name) for output in self._graph.output}
        return heads.network_of(outputs, names, self._path.stem)

    def _declare_inputs(self) -> list[str] | None:
        """Gives the names of the features, if each is an input of its own."""
        fed = [entry for entry in self._graph.input if entry.name not in self._values]
        layouts = [self._layout(entry) for entry in fed]
        if len({each.batch for each in layouts}) != 1:
            raise InputError("the graph needs one or more inputs with the same batch size, and its weights stored.")
        check_weights(total := sum(each.size for each in layouts))
        features, start = Stage(total).outputs(Layout((total,), None, layouts[0].batch)), 0
        for entry, each in zip(fed, layouts, strict=True):
            self._values[entry.name] = features.taken(each.positions + start, each.axis)
            start += each.size
        return [entry.name for entry in fed] if len(fed) == total > 1 else None

    def _layout(self, entry: onnx.ValueInfoProto) -> Layout:
        tensor = entry.type.tensor_type
        if tensor.elem_type in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
            raise InputError(f"input {entry.name!r} is not a tensor of numbers. Encode it outside the network.")
        shape = tuple(dim.dim_value for dim in tensor.shape.dim)
        if not 0 < len(shape) < 16 or min(shape[1:], default=1) < 1:
            raise InputError(f"input {entry.name!r} has no fixed size. Only its first axis, the batch, may be open.")
        if shape[0] < 1:
            self._batch_is_open = True
            return Layout((1, *shape[1:]), 0, _ANY_BATCH)
        return Layout(shape) if shape[0] == 1 or len(shape) == 1 else Layout((1, *shape[1:]), 0, shape[0])

    def _needed_nodes(self) -> Iterator[tuple[int, onnx.NodeProto]]:
        wanted, needed = {output.name for output in self._graph.output}, []
        for number, proto in reversed(list(enumerate(self._graph.node))):
            if any(name in wanted for name in proto.output if name):
                wanted.update(proto.input)
                needed.append((number, proto))
        return reversed(needed)

    def _run(self, proto: onnx.NodeProto) -> None:
        for name in proto.input:
            if name and name not in self._values:
                raise InputError(f"nothing before it gives its input {name!r}. Export the network again.")
        node = Node(proto, self._opset, [self._values[name] if name else None for name in proto.input], self._budget)
        self._budget.spend(sum(value.size for value in node.inputs if isinstance(value, np.ndarray)))
        result = self._handler(node)(node)
        for name, value in zip(proto.output, result if isinstance(result, list) else [result], strict=False):
            if isinstance(value, Signal):
                self._budget.spend(value.footprint)
                if not (np.isfinite(value.matrix.data).all() and np.isfinite(value.offset).all()):
                    raise InputError("it makes a weight infinite or NaN. Check the model's scales and variances.")
            self._values[name] = value
        self._follow_batch_size(node)

    def _handler(self, node: Node) -> Handler:
        op, kinds = node.op, {type(value) for value in node.inputs if value is not None}
        standard = node.proto.domain in _STANDARD
        if standard and op == "Identity":
            return lambda node: node.inputs[0]
        if standard and heads.Head in kinds:
            return heads.after_head
        if standard and quantisers.Codes in kinds:
            return quantisers.after_codes
        if standard and op == "Constant":
            return lambda node: constants.stated(node, self._path.parent)
        on_standard = _ON_DATA if Signal in kinds else _ON_CONSTANTS
        known = on_standard if standard else quantisers.QONNX if node.proto.domain in _QONNX else {}
        if op not in known:
            where = "" if standard else f" of the domain {node.proto.domain!r}"
            raise InputError(f"this operator{where} is not part of a dense network. Export the model without it.")
        return known[op]

    def _follow_batch_size(self, node: Node) -> None:
        """A stand-in for the batch size may shape a tensor, but must never become a weight."""
        if node.op == "Shape" and self._batch_is_open:
            self._from_batch_size.update(node.proto.output)
        elif self._from_batch_size.intersection(node.proto.input[: 1 if node.op == "Reshape" else None]):
            if isinstance(self._values[node.proto.output[0]], np.ndarray):
                if node.op not in constants.FILLS:
                    self._from_batch_size.update(node.proto.output)
            elif node.op not in layout.SELECTIONS:
                raise InputError("it computes with a tensor's shape. Export the network with a fixed batch size.")


def _malformed(error: Exception) -> str:
    detail = " ".join(str(error).split())[:200]
    return f"its inputs or attributes are not valid ({detail}). Export the network again."
