"""The float references: what each activation computes."""

from hwneuron.activations.catalogue import ACTIVATIONS
from hwneuron.activations.function import Activation, activation, from_callable
from hwneuron.activations.shape import Line, Logistic, Shape

__all__ = ["ACTIVATIONS", "Activation", "Line", "Logistic", "Shape", "activation", "from_callable"]
