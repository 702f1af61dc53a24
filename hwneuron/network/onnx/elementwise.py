"""Operators that work on each element: affine ones fold into the weights, and the rest are activations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import onnx

from hwneuron.errors import InputError
from hwneuron.fixed import Floats
from hwneuron.network.onnx.curves import TANH_GELU, TEMPLATES, literal, recognised
from hwneuron.network.onnx.files import Array
from hwneuron.network.onnx.node import Handler, Node, along_axis
from hwneuron.network.onnx.signal import MIXES_SAMPLES, Layout, Signal, check_weights
from hwneuron.stochastic.arguments import finite

Operand = Signal | Floats
# An expression this short is also within the parser's limit on depth.
_LONGEST_FORMULA, _LONGEST_HISTORY = 450, 16
_COST_OF_A_FORMULA = 1 << 11  # in values, for the time that it takes to parse and recognise


def per_element(values: Array, layout: Layout) -> Floats:
    """A constant's value for each element of a sample."""
    values = finite("its constants", values)
    values = values.reshape((1,) * (len(layout.shape) - values.ndim) + values.shape)
    if layout.axis is not None:
        first = values.take([0], layout.axis)
        if (values != first).any():
            raise InputError(f"its constant differs from sample to sample, so {MIXES_SAMPLES}")
        values = first
    return np.broadcast_to(values, layout.shape).ravel()


def broadcast(operands: Sequence[Any]) -> list[Operand]:
    """Signals of one layout, and flat constants."""
    layouts = [operand.layout for operand in operands if isinstance(operand, Signal)]
    whole = np.broadcast_shapes(*(o.layout.whole if isinstance(o, Signal) else o.shape for o in operands))
    axes = {None if each.axis is None else each.axis + len(whole) - len(each.shape) for each in layouts}
    if len(axes) > 1:
        raise InputError(MIXES_SAMPLES)
    axis, batch = axes.pop(), layouts[0].batch
    layout = Layout(tuple(n // batch if index == axis else n for index, n in enumerate(whole)), axis, batch)
    check_weights(layout.size)

    def spread(signal: Signal) -> Signal:
        if signal.size == layout.size:
            return signal.laid_out(layout)
        return signal.taken(np.broadcast_to(signal.layout.positions, layout.shape), axis)

    return [spread(o) if isinstance(o, Signal) else per_element(o, layout) for o in operands]


def combine(node: Node, op: str, given: Sequence[Any], template: str = "") -> Signal:
    """`op` on signals and constants. `template` overrides its expression."""
    template, operands = template or TEMPLATES[op], broadcast(given)
    signals = [operand for operand in operands if isinstance(operand, Signal)]
    history = _history(template, operands)
    if result := _affine(op, operands):
        return replace(result, history=history, curved=bool(history) and any(s.curved for s in signals))
    if history:
        base, text = list(history.items())[-1]
        texts, which = [text], np.zeros(1, int)
    elif all(signal is signals[0] for signal in signals):
        base, (texts, which) = signals[0], _each_formula(node, template, operands)
    else:
        raise InputError(
            "it joins two paths across an activation, as a skip connection or a gate does. "
            "Use a network whose layers form one chain."
        )
    node.budget.spend(_COST_OF_A_FORMULA)
    kinds, gains = zip(*map(recognised, texts), strict=True)
    result = base.activated([kinds[index] for index in which]).scaled(np.array(gains)[which])
    return replace(result, layout=signals[0].layout, history=history, curved=bool(history))


def _affine(op: str, operands: Sequence[Operand]) -> Signal | None:
    match op, *operands:
        case "Neg", Signal() as x:
            return x.scaled(-1.0)
        case ("Add" | "Sub", Signal() as x, Signal() as y) if x.stage is y.stage:
            return x.plus(y if op == "Add" else y.scaled(-1.0))
        case ("Add", Signal() as x, np.ndarray() as c) | ("Add", np.ndarray() as c, Signal() as x):
            return x.scaled(1.0, c)
        case ("Mul", Signal() as x, np.ndarray() as c) | ("Mul", np.ndarray() as c, Signal() as x):
            return x.scaled(c)
        case "Sub", Signal() as x, np.ndarray() as c:
            return x.scaled(1.0, -c)
        case "Sub", np.ndarray() as c, Signal() as x:
            return x.scaled(-1.0, c)
        case "Div", Signal() as x, np.ndarray() as c:
            return x.scaled(1 / c)
    return None


def _history(template: str, operands: Sequence[Operand]) -> dict[Signal, str]:
    """The result as an expression in each signal from which all the operands follow."""
    if any((operand != operand[0]).any() for operand in operands if not isinstance(operand, Signal)):
        return {}
    parts = [operand.formulas if isinstance(operand, Signal) else literal(operand[0]) for operand in operands]
    known = [part for part in parts if isinstance(part, dict)]
    shared = [base for base in known[0] if all(base in formulas for formulas in known)][-_LONGEST_HISTORY:]
    texts = {base: template.format(*(p if isinstance(p, str) else p[base] for p in parts)) for base in shared}
    return {base: text for base, text in texts.items() if len(text) <= _LONGEST_FORMULA}


def _each_formula(node: Node, template: str, operands: Sequence[Operand]) -> tuple[list[str], Array]:
    """The distinct expressions where constants differ between neurons, and which one each neuron has."""
    table = np.column_stack([np.zeros(o.size) if isinstance(o, Signal) else o for o in operands])
    rows, which = np.unique(table, axis=0, return_inverse=True)
    node.budget.spend(_COST_OF_A_FORMULA * len(rows))
    live = [isinstance(operand, Signal) for operand in operands]
    return [template.format(*np.where(live, "x", list(map(literal, row)))) for row in rows], which.ravel()


def legacy_aligned(node: Node) -> list[Any]:
    """Before opset 7, a second input lines up with the first from a given axis, and not from the last."""
    axis = 1 if node.op == "PRelu" else node.attributes.get("axis") if node.get("broadcast", 0) else None
    if node.opset >= 7 or axis is None:
        return list(node.inputs)
    first, second = node.inputs[0], node.constant(1)
    rank = len(first.layout.shape) if isinstance(first, Signal) else first.ndim
    return [first, second if second.ndim == rank else along_axis(second, axis, rank)]


def _operator(node: Node) -> Signal:
    if node.op == "Div" and isinstance(node.inputs[1], np.ndarray) and node.inputs[1].dtype.kind in "iu":
        raise InputError("it divides integers. Export the network with float inputs.")
    template = TANH_GELU if node.get("approximate", "none") == "tanh" else TEMPLATES[node.op]
    for name in ("alpha", "beta", "gamma", "threshold"):
        if f"{{{name}}}" in template:
            schema = onnx.defs.get_schema(node.op, domain="ai.onnx.ml" if node.op == "Binarizer" else "")
            value = node.get(name, schema.attributes[name].default_value.f)
            template = template.replace(f"{{{name}}}", literal(float(finite(name, value))))
    return combine(node, node.op, legacy_aligned(node), template)


def _variadic(node: Node) -> Signal:
    op = node.op if node.op in TEMPLATES else "Add"
    operands = sorted(node.inputs, key=lambda value: not isinstance(value, Signal))
    result = reduce(lambda a, b: combine(node, op, [a, b]), operands)
    return combine(node, "Div", [result, np.array(len(operands))]) if node.op == "Mean" else result


def _clip(node: Node) -> Signal:
    result = node.signal()
    for index, op, name, none in ((1, "Max", "min", -np.inf), (2, "Min", "max", np.inf)):
        bound = node.constant(index, node.get(name, none))
        if not (bound * np.sign(none) >= np.finfo(np.float32).max).all():
            result = combine(node, op, [result, bound])
    return result


def _scaler(node: Node) -> Signal:
    centred = combine(node, "Sub", [node.signal(), np.array(node.get("offset", 0.0))])
    return combine(node, "Mul", [centred, np.array(node.get("scale", 1.0))])


def _require_inference(node: Node, training: bool) -> None:
    if training or (node.opset < 7 and not node.get("is_test", 0)):
        raise InputError("it is in training mode. Export the network for inference, in PyTorch after model.eval().")


def _batch_norm(node: Node) -> Signal:
    _require_inference(node, node.get("training_mode", 0) or any(node.proto.output[1:]))
    layout = node.signal().layout
    gamma, beta, mean, variance = (
        per_element(along_axis(node.constant(index), 1, len(layout.shape)), layout) for index in range(1, 5)
    )
    gain = gamma / np.sqrt(variance + node.get("epsilon", 1e-5))
    return node.signal().scaled(gain, beta - mean * gain)


def _dropout(node: Node) -> Signal:
    _require_inference(node, bool(node.constant(2, 0)))
    return node.signal()


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(TEMPLATES, _operator),
    **dict.fromkeys(("Sum", "Mean", "Min", "Max"), _variadic),
    **{"Clip": _clip, "Scaler": _scaler, "BatchNormalization": _batch_norm, "Dropout": _dropout},
}
