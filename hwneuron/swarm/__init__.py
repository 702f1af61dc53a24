"""Particle swarm optimisation, and the evolution of a network's weights, slopes and structure by it."""

from hwneuron.swarm.optimiser import Flight, Swarm

__all__ = ["Flight", "Swarm"]
