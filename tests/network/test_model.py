import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import hwneuron as hw
from hwneuron.network.storage import network_from_json, network_to_json


def test_each_neuron_has_its_own_activation():
    kinds = ["relu", ("sigmoid", {"rho": 2}), hw.activation("step", strict=1), "x^2", "pbit"]
    network = hw.Network([[hw.Neuron([1, -1], 0.5, kind) for kind in kinds]], inputs=["a", "b"])
    u = np.array([[-1.5], [0], [2.5]])
    wanted = np.hstack([np.maximum(u, 0), expit(u / 2), u > 0, u**2, np.tanh(u / 2)])
    for model in (network, network_from_json(network_to_json(network))):
        assert model([[0, 2], [1, 1.5], [2, 0]]) == pytest.approx(wanted)
        assert (model([0, 2]).shape, model.inputs) == ((5,), ("a", "b"))


def test_the_mean_of_a_stochastic_network_is_not_its_mean_field():
    network = hw.Network([hw.Neuron([1], 0, "stochastic_sigmoid"), hw.Neuron([4], -3, "relu")])
    assert (network(0).item(), network.mean_field(0).item()) == (pytest.approx(0.5, abs=0.03), 0)
    assert set(network.sample(np.zeros(50)).ravel()) == {0, 1}


def test_a_tie_goes_to_the_lowest_class():
    assert hw.Network([hw.Layer([[0, 1, 1]])]).predict([0, 1, -1]).tolist() == [0, 1, 0]
    assert hw.Network([hw.Neuron([1], 0, "sigmoid")]).predict([-1, 0, 1]).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: hw.Layer(np.ones((2, 3)), [0, 0]), "PyTorch's weights need transposing"),
        (lambda: hw.Layer([[np.inf]]), "finite"),
        (lambda: hw.Network([hw.Layer(np.ones((2, 3))), hw.Neuron([1, 1])]), "3 neurons, but the next takes 2"),
        (lambda: hw.Network([hw.Layer(np.ones((2, 3)))], classes="ab"), "classes"),
        (lambda: hw.Network([hw.Layer(np.ones((1025, 1024)))]), "the limit is 1,048,576"),
        (lambda: hw.Neuron([1, 2])([1, 2, 3]), "rows of 2 values"),
        (lambda: hw.Neuron([1], 0, "sigmod"), "Did you mean 'sigmoid'"),
        (lambda: hw.Neuron([1], 0, np.tanh), "a name or an expression"),
    ],
)
def test_mistakes_are_named(job, message):
    with pytest.raises(hw.InputError, match=message):
        job()


def test_a_frames_columns_are_picked_by_name():
    network = hw.Network([hw.Layer([[1], [10]])], inputs=["a", "b"])
    assert network(pd.DataFrame({"kind": ["cat"], "b": [2], "a": [3]})).tolist() == [[23]]
    with pytest.raises(hw.InputError, match="an array or a DataFrame"):
        network({"a": 1, "b": 2})
