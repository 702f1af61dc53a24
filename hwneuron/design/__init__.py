"""A design, and the folder that stores it."""

from hwneuron.design.design import Design, load, verify
from hwneuron.design.verification import Verification

__all__ = ["Design", "Verification", "load", "verify"]
