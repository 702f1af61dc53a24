"""A float network as JSON, with every digit."""

import msgspec
import numpy as np

from hwneuron.network.model import Label, Layer, Network, Quantiser, RoundingMode


class _Quantiser(msgspec.Struct):
    scale: list[float]
    zero_point: list[float]
    lo: list[float]
    hi: list[float]
    rounding: RoundingMode


class _Layer(msgspec.Struct):
    weights: list[list[float]]
    biases: list[float]
    activations: list[tuple[str, dict[str, float]]]
    quantiser: _Quantiser | None


class _Network(msgspec.Struct):
    layers: list[_Layer]
    softmax: bool
    classes: list[Label | bool] | None
    inputs: list[str] | None
    name: str
    outputs: list[str] | None = None


def network_to_json(network: Network) -> bytes:
    layers = [
        {
            "weights": layer.weights,
            "biases": layer.biases,
            "activations": [(kind.name, dict(kind.parameters)) for kind in layer.activations],
            "quantiser": layer.quantiser,
        }
        for layer in network.layers
    ]
    facts = {name: getattr(network, name) for name in ("softmax", "classes", "inputs", "name")}
    if network.outputs:
        facts["outputs"] = network.outputs
    return msgspec.json.encode({"layers": layers, **facts}, enc_hook=lambda array: array.tolist())


def network_from_json(text: bytes) -> Network:
    """Raises ValueError unless the text is well formed."""
    stored, layers = msgspec.json.decode(text, type=_Network), []
    for layer in stored.layers:
        quantiser = None
        if rule := layer.quantiser:
            scale, zero_point, lo, hi = map(np.array, (rule.scale, rule.zero_point, rule.lo, rule.hi))
            quantiser = Quantiser(scale, zero_point, lo, hi, rule.rounding)
        layers.append(Layer(layer.weights, layer.biases, list(layer.activations), quantiser))
    return Network(
        layers,
        softmax=stored.softmax,
        classes=stored.classes,
        inputs=stored.inputs,
        outputs=stored.outputs,
        name=stored.name,
    )
