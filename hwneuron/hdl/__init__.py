"""Circuit to MyHDL to text. Modules that import MyHDL are left to those who need them."""

from hwneuron.hdl.interface import Field, Interface
from hwneuron.hdl.vectors import Vectors

__all__ = ["Field", "Interface", "Vectors"]
