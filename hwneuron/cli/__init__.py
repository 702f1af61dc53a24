"""The command line: a thin layer over the Python API."""

from hwneuron.cli.shell import main

__all__ = ["main"]
