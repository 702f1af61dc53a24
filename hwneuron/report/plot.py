"""The pictures of a design."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from hwneuron.fixed import Floats
from hwneuron.report.panels import Panel
from hwneuron.report.summary import Summary

_REFERENCE, _HARDWARE, _LIMIT = "#1f2933", "#1f77b4", "#c0392b"
_FEW_POINTS = 600
_BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 4}
_STYLES: dict[str, dict[str, Any]] = {
    "line": {"lw": 1.2},
    "dashed": {"lw": 1, "ls": "--", "color": _REFERENCE},
    "points": {"ls": "", "marker": "o", "ms": 3.5, "color": _HARDWARE},
    "dots": {"ls": "", "marker": ".", "ms": 1.5, "color": _HARDWARE},
    "plus": {"color": _HARDWARE, "alpha": 0.6},
    "minus": {"color": _LIMIT, "alpha": 0.6},
    "nodes": {"ls": "", "marker": "o", "ms": 9, "color": _REFERENCE, "mfc": "white"},
    "steps": {"ls": "", "marker": "s", "ms": 9, "color": _REFERENCE},
    "ports": {"ls": "", "marker": ".", "ms": 7, "color": _REFERENCE},
}


@dataclass(frozen=True)
class Trace:
    x: Floats
    reference: Floats
    hardware: Floats
    error: Floats  # in output steps


def error_figure(summary: Summary, trace: Trace) -> Figure:
    """A core's curve against the function, and its error across the input."""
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


def panel_figure(title: str, panels: Sequence[Panel]) -> Figure:
    columns = min(len(panels), 2)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(10, 0.4 + 2.9 * rows), dpi=100, layout="constrained")
    figure.suptitle(title, parse_math=False)
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.set_title(panel.title, fontsize="medium", parse_math=False)
        axes.set(xlabel=panel.x_label, ylabel=panel.y_label, **{f"{axis}scale": "log" for axis in panel.log})
        for series in panel.series:
            if series.style == "bars":
                axes.bar(series.x, series.y, 0.8 * min(np.diff(series.x), default=1), label=series.label)
                axes.xaxis.get_major_locator().set_params(integer=isinstance(series.x, range), min_n_ticks=1)  # type: ignore[call-arg]
            else:
                look: dict[str, Any] = _STYLES[series.style] | ({} if series.width is None else {"lw": series.width})
                axes.plot(series.x, series.y, label=series.label, **look)
        if panel.image is not None:
            axes.imshow(panel.image, "Greys", aspect="auto", interpolation="nearest", origin="lower", vmin=0, vmax=1)
        elif panel.bare:
            axes.set_axis_off()
        else:
            axes.grid(alpha=0.25)
        if panel.least_height:
            low, high = axes.get_ylim()
            axes.set_ylim(min(low, -panel.least_height / 2), max(high, panel.least_height / 2))
        if any(series.label for series in panel.series):
            axes.legend(frameon=False, fontsize="small", **(_BELOW if panel.bare else {}))
    return figure


def png(draw: Callable[[], Figure]) -> bytes:
    """The same bytes on every run, whatever the user's Matplotlib settings."""
    image = io.BytesIO()
    with style.context("default"):
        draw().savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()
