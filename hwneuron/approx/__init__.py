"""From a function to a circuit: the methods, the search over them, and the check of their error."""

from hwneuron.approx.accuracy import Accuracy
from hwneuron.approx.methods import METHODS, Approximation, approximate
from hwneuron.approx.problem import Problem

__all__ = ["METHODS", "Accuracy", "Approximation", "Problem", "approximate"]
