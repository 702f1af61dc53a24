"""A quantised network on shared multipliers, with its weights in ROM."""

from hwneuron.engine.machine import Engine, Machine, Workload

__all__ = ["Engine", "Machine", "Workload"]
