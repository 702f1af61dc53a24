"""How the float model and the hardware score against the labels of the data."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from hwneuron.fixed import Floats, Integers
from hwneuron.network.model import Label, Network
from hwneuron.network.quantised import Output

_LOG = logging.getLogger(__name__)


def label_figures(
    network: Network, output: Output, labels: Sequence[Label], wanted: Floats | Integers, hardware: Floats
) -> dict[str, Any] | None:
    """Accuracy for classes, and the RMS error for one numeric output. None if the labels do not suit the model."""
    keys, size = list(map(label_key, labels)), network.sizes[-1]
    if size == 1 and output != "class" and not network.is_classifier and all(isinstance(key, float) for key in keys):
        known = np.isfinite(truths := np.array(keys))
        if not known.any():
            return None
        errors = (np.sqrt(np.square(found[known, 0] - truths[known]).mean()) for found in (wanted, hardware))
        return dict(zip(("float", "hardware"), map(float, errors), strict=True)) | {
            "measure": "RMS error",
            "rows": int(known.sum()),
        }
    classes, seen = list(map(label_key, network.classes or range(network.class_count))), set(keys)
    if not seen <= set(classes):
        if len(seen) != len(classes) or not all(isinstance(name, float) for name in classes):
            stray = next(label for label, key in zip(labels, keys, strict=True) if key not in classes)
            _LOG.warning(
                "The label %r is not one of the model's %d classes, so no accuracy is given.", stray, len(classes)
            )
            return None
        classes = sorted(seen, key=lambda key: (isinstance(key, str), key))
        _LOG.warning("The model only numbers its classes. They are taken to be the labels in sorted order.")
    truth = np.array(list(map({name: index for index, name in enumerate(classes)}.get, keys)))
    found = (wanted, hardware[:, 0]) if output == "class" else map(network.class_of, (wanted, hardware))
    shares = (float(np.mean(guesses == truth)) for guesses in found)
    return dict(zip(("float", "hardware"), shares, strict=True)) | {"measure": "accuracy", "rows": len(keys)}


def label_key(label: Label) -> float | str:
    """1, 1.0 and "1,0" are the same label, as "Setosa" and "setosa " are."""
    text = str(label).strip().casefold()
    try:
        return float({"true": "1", "false": "0"}.get(text, text.replace(",", ".")))
    except ValueError:
        return text
