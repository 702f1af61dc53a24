"""Networks for the tests of quantisation, each with a forward pass written out in NumPy."""

import itertools

import numpy as np

import hwneuron as hw
from tests.oracle import FLOAT


def quick(source, **options):
    return hw.build(source, **{"effort": "low", "sim": None, **options})


def random_model(seed, sizes, kinds):
    """A network, and the same as a plain function. Each layer's neurons take its `kinds` in turn."""
    rng = np.random.default_rng(seed)
    layers = [
        (rng.normal(0, 1.5 / a**0.5, (a, b)), rng.normal(0, 0.3, b), [names[j % len(names)] for j in range(b)])
        for (a, b), names in zip(itertools.pairwise(sizes), kinds, strict=True)
    ]

    def forward(x):
        for weights, biases, names in layers:
            x = np.column_stack([FLOAT[name](u) for name, u in zip(names, (x @ weights + biases).T, strict=True)])
        return x

    return hw.Network([hw.Layer(*layer) for layer in layers]), forward


def fresh(columns, rows=40_000):
    return np.random.default_rng(99).uniform(-1, 1, (rows, columns))
