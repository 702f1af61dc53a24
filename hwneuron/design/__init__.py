"""A design, and the folder that stores it."""

from hwneuron.design.design import Design
from hwneuron.design.loading import load, verify
from hwneuron.design.verification import Verification

__all__ = ["Design", "Verification", "load", "verify"]
