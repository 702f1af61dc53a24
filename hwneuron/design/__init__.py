"""A design, and the folder that stores it."""

from hwneuron.design.design import Design
from hwneuron.design.function import FunctionDesign
from hwneuron.design.loading import load, verify
from hwneuron.design.network import NetworkDesign
from hwneuron.design.stochastic import StochasticDesign
from hwneuron.design.verification import Verification

__all__ = ["Design", "FunctionDesign", "NetworkDesign", "StochasticDesign", "Verification", "load", "verify"]
