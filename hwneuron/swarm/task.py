"""What a network is trained to do: its rows and targets, standardised, and the way back to raw values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hwneuron.arguments import choice
from hwneuron.errors import InputError
from hwneuron.fixed import Floats, Integers
from hwneuron.network import Layer, Network
from hwneuron.network.labels import label_key
from hwneuron.swarm.slopes import Sloped

TASKS = ("classification", "regression")
_FEWEST_ROWS, _MOST_CLASSES, _GUESSED_CLASSES = 4, 256, 20


class Task:
    def __init__(self, rows: Floats, labels: Sequence[Any], kind: str | None, names: Sequence[str] | None) -> None:
        if len(rows) < _FEWEST_ROWS:
            raise InputError(f"training needs at least {_FEWEST_ROWS} rows, and there are {len(rows)}.")
        keys = list(map(label_key, labels))
        if unknown := [row for row, key in enumerate(keys) if isinstance(key, float) and not np.isfinite(key)]:
            raise InputError(
                f"the label of row {unknown[0] + 1} is {labels[unknown[0]]}. Fill it in, or remove the row."
            )
        distinct, words = set(keys), [key for key in keys if isinstance(key, str)]
        if len(distinct) == 1:
            raise InputError(f"every row has the label {labels[0]!r}, so there is nothing to learn.")
        if kind is None and words and len(words) < len(keys) / 10 and len(distinct) > _GUESSED_CLASSES:
            raise InputError(f"the labels are numbers, but for some such as {words[0]!r}. Correct those.")
        few = len(distinct) <= min(_GUESSED_CLASSES, len(keys) / 2) and all(
            isinstance(k, str) or k.is_integer() for k in distinct
        )
        self.regression = choice("task", kind, TASKS) == "regression" if kind else not (words or few)
        if self.regression and words:
            raise InputError(f"regression needs numbers for labels, and {words[0]!r} is not one.")

        self.raw, self._names, self._centre = rows, names, rows.mean(axis=0)
        varied = np.ptp(rows, axis=0) > 0
        if not varied.any():
            raise InputError("every feature is constant, so there is nothing to learn from.")
        self._gain = varied / np.where(varied, rows.std(axis=0), 1)  # a constant feature gets no weight
        self.rows, self.classes = (rows - self._centre) * self._gain, None
        if self.regression:
            self.truth = np.array(keys)
            self.targets = ((self.truth - self.truth.mean()) / self.truth.std())[:, None]
            return
        if len(distinct) > _MOST_CLASSES:
            raise InputError(
                f"there are {len(distinct):,} different labels, and the limit for classes is {_MOST_CLASSES}."
            )
        spelling = {key: str(label).strip() for key, label in zip(keys[::-1], labels[::-1], strict=True)}
        named = {key: spelling[key] if words or not float(key).is_integer() else int(key) for key in distinct}
        order = sorted(distinct, key=lambda key: named[key] if words else key)
        self.classes, self.truth = (
            [named[key] for key in order],
            np.array(list(map({k: i for i, k in enumerate(order)}.get, keys))),
        )
        self.targets = np.eye(len(order))[self.truth][:, int(len(order) == 2) :]  # one PE decides between two classes

    def split(self, share: float, rng: np.random.Generator) -> tuple[Integers, Integers]:
        """Rows to fit, and this share held out, evenly over the labels. A class's first row is always fitted."""
        shuffled = rng.permutation(len(self.truth))
        order = shuffled[np.argsort(self.truth[shuffled], kind="stable")]
        held = np.diff(np.floor(np.arange(len(order) + 1) * share)) > 0
        held &= self.regression or np.diff(self.truth[order], prepend=-1) == 0
        return rng.permutation(order[~held]), order[held]

    def raw_layers(self, layers: Sequence[Sloped]) -> list[Sloped]:
        """From standardised features and targets to raw ones, and with a score for each of two classes."""
        (weights, biases, slopes), *others = layers
        weights = weights * self._gain[:, None]
        *hidden, (weights, biases, slopes) = Sloped(weights, biases - self._centre @ weights, slopes), *others
        if self.regression:
            gain = slopes * self.truth.std()
            return [*hidden, Sloped(weights * gain, biases * gain + self.truth.mean(), np.ones(1))]
        if len(slopes) == 1:
            return [*hidden, Sloped(weights[:, [0, 0]], biases[[0, 0]], slopes * [-1, 1])]
        return [*hidden, Sloped(weights, biases, slopes)]

    def standardised(self, network: Network) -> list[Sloped]:
        """The layers of a sigmoid network for this task, with each slope at 1."""
        last = network.layers[-1] if self.regression else network.ranking.layers[-1]
        hidden = network.layers[:-1]
        odd = {
            kind.name
            for layer in hidden
            for kind, _ in layer.groups
            if kind.name != "sigmoid" or not kind.parameters["rho"]
        }
        odd |= {kind.name for kind, _ in last.groups} - {"linear"}
        if odd or not hidden or any(layer.quantiser for layer in network.layers):
            found = f", and it has {min(odd)}" if odd else ""
            raise InputError(f"the network to start from needs hidden layers of plain sigmoids{found}.")
        wanted = 1 if self.classes is None else len(self.classes)
        if (len(last) if self.regression else network.class_count) != wanted:
            raise InputError(f"the network to start from has {len(last)} outputs, and the labels need {wanted}.")
        weights, biases = last.weights, last.biases
        if (
            self.classes
            and network.classes
            and set(given := list(map(label_key, network.classes))) == set(own := list(map(label_key, self.classes)))
        ):
            order = [given.index(key) for key in own]
            weights, biases = (
                (weights[:, order], biases[order])
                if len(last) > 1
                else (weights * (order[1] - order[0]), biases * (order[1] - order[0]))
            )
        if self.regression:
            weights, biases = weights / self.truth.std(), (biases - self.truth.mean()) / self.truth.std()
        elif len(last) == 2:
            weights, biases = np.diff(weights), np.diff(biases)
        layers = [*map(_unit_slopes, hidden), Sloped(weights, biases, np.ones(len(biases)))]
        weights, biases, slopes = layers[0]
        spread = np.divide(1, self._gain, out=np.zeros(len(self._gain)), where=self._gain > 0)
        return [Sloped(weights * spread[:, None], biases + self._centre @ weights, slopes), *layers[1:]]

    def network(self, layers: Sequence[Layer], name: str = "network") -> Network:
        return Network(layers, classes=self.classes, inputs=self._names, name=name)

    def score(self, network: Network, rows: Integers | slice = slice(None)) -> float:
        """Accuracy, or the share of the targets' variance that is explained."""
        if self.regression:
            return float(1 - np.square(network(self.raw[rows])[:, 0] - self.truth[rows]).mean() / self.truth.var())
        return float(np.mean(network.predict(self.raw[rows]) == self.truth[rows]))


def _unit_slopes(layer: Layer) -> Sloped:
    theta, rho = (np.array([kind.parameters[name] for kind in layer.activations]) for name in ("theta", "rho"))
    return Sloped(layer.weights / rho, (layer.biases - theta) / rho, np.ones(len(layer)))
