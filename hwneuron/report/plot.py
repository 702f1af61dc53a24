"""The picture of a core: its curve against the function, and its error across the input."""

import io
from dataclasses import dataclass

from matplotlib import style
from matplotlib.figure import Figure

from hwneuron.fixed import Floats
from hwneuron.report.summary import Summary

_REFERENCE, _HARDWARE, _LIMIT = "#1f2933", "#1f77b4", "#c0392b"
_FEW_POINTS = 600


@dataclass(frozen=True)
class Trace:
    x: Floats
    reference: Floats
    hardware: Floats
    error: Floats  # in output steps


def error_figure(summary: Summary, trace: Trace) -> Figure:
    figure = Figure(figsize=(8, 5.6), dpi=110, layout="constrained")
    curve, errors = figure.subplots(2, 1, sharex=True, height_ratios=(3, 2))
    ports = f"{summary['input']['format']} → {summary['output']['format']}"
    curve.set_title(f"{summary['top']}, {ports}, by {summary['method']}", parse_math=False)
    curve.plot(trace.x, trace.hardware, drawstyle="steps-mid", color=_HARDWARE, alpha=0.7, lw=2.5, label="hardware")
    curve.plot(trace.x, trace.reference, color=_REFERENCE, lw=1, ls="--", label="function")
    curve.set_ylabel("y")

    error = summary["error"]
    size = 3 if len(trace.x) < _FEW_POINTS else 1
    errors.plot(trace.x, trace.error, ".", color=_HARDWARE, ms=size, markeredgewidth=0.4)
    for sign, label in ((1, "limit"), (-1, None)):
        errors.axhline(sign * error["steps"]["limit"], color=_LIMIT, lw=1, ls=":", label=label)
    worst = abs(trace.error).argmax()
    errors.plot(trace.x[worst], trace.error[worst], "o", color=_LIMIT, fillstyle="none", label="worst shown")
    errors.set(xlabel="x", ylabel="error (output steps)")
    for axes in (curve, errors):
        axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def error_png(summary: Summary, trace: Trace) -> bytes:
    """The same bytes on every run, whatever the user's Matplotlib settings."""
    image = io.BytesIO()
    with style.context("default"):
        error_figure(summary, trace).savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()
