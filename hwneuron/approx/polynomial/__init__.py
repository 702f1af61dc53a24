"""Piecewise polynomials: a table of coefficients for each segment, and truncated multiplier rows."""

from hwneuron.approx.polynomial.search import pwl

__all__ = ["pwl"]
