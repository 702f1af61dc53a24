"""From a source to a verified design."""

from hwneuron.building.api import build, module_name
from hwneuron.building.listing import catalogue

__all__ = ["build", "catalogue", "module_name"]
