"""The summary of a stochastic design, as text and as a page."""

from collections.abc import Sequence
from typing import Any

from hwneuron.report.hardware import design_report
from hwneuron.report.page import Card, Report
from hwneuron.report.panels import Panel
from hwneuron.report.parts import stochastic_split
from hwneuron.report.summary import (
    Row,
    Summary,
    counted,
    header,
    port_rows,
    sentence,
    settings,
    size,
    table,
    verified_rows,
)


def summary_text(summary: Summary) -> str:
    return "\n".join(table(_title(summary), _rows(summary)))


def report(summary: dict[str, Any], panels: Sequence[Panel]) -> Report:
    return design_report(summary, _title(summary), _rows(summary), _card(summary), stochastic_split(summary), panels)


def _card(summary: Summary) -> Card:
    bound, measured = summary["error"]["bound"], summary["measured"]
    lines = [sentence(f"{label}: {text}.") for label, text in _measured(measured)]
    facts: dict[str, Any] = {"limit": None, "met": None}
    if bound is not None:
        facts |= {"value": bound, "unit": "mean output", "basis": "proved"}
        return Card("Error bound", f"{bound:.3g}", "in the mean output", "good", "for every input", lines, facts)
    for key, label, unit in (
        ("worst_gap", "Error", "in the mean output"),
        ("kl_divergence", "Error", "KL divergence"),
        ("worst_autocorrelation", "Correlation", "between words"),
    ):
        if key in measured:
            facts |= {"value": measured[key], "unit": unit.removeprefix("in the "), "basis": "statistical"}
            lines.append("This is no bound, and includes sampling noise.")
            return Card(label, f"{measured[key]:.2g}", unit, "plain", "estimate", lines, facts)
    lines.append("No bound is known, and it is too large or too slow to measure against its reference.")
    return Card(
        "Error", "unknown", "", "open", "not measured", lines, facts | {"value": None, "unit": None, "basis": None}
    )


def _rows(summary: Summary) -> list[Row]:
    return [*_facts(summary), ("size", size(summary)), *_measured(summary["measured"]), *verified_rows(summary)]


def header_lines(summary: Summary) -> list[str]:
    return header(_title(summary), _facts(summary), summary)


def _title(summary: Summary) -> str:
    return f"{summary['top']}: {summary['definition']}{settings(summary)}"


def _facts(summary: Summary) -> list[Row]:
    latency, bound = summary["latency"], summary["error"]["bound"]
    rows = [*port_rows("input", summary["inputs"]), *port_rows("output", summary["outputs"])]
    rows += [("method", f"{summary['method']}: {summary['details']}")]
    when = f"{counted(latency, 'clock')} later" if latency else "in the same clock"
    rows += [("timing", f"one slot a clock, {when}")]
    if bound is not None:
        rows += [("error", f"{f'at most {bound:.3g}' if bound else 'none'} in the mean output, for every input")]
    return rows


def _measured(figures: Summary) -> list[Row]:
    rows = []
    if "worst_gap" in figures:
        runs = f"{figures['levels']} levels of {figures['slots']:,} slots"
        chance = f"one standard error is up to {figures['standard_error']:.2g}"
        rows.append(("measured", f"within {figures['worst_gap']:.2g} of the reference on {runs}; {chance}"))
    if "worst_autocorrelation" in figures:
        chance = f"one standard error is {figures['autocorrelation_error']:.2g}"
        rows.append(
            ("correlation", f"at most {figures['worst_autocorrelation']:.2g} at lags 1 to {figures['lags']}; {chance}")
        )
    if "sweeps" in figures:
        found = f"mean energy {figures['mean_energy']:.4g}"
        if "kl_divergence" in figures:
            found += f", KL divergence from Boltzmann {figures['kl_divergence']:.2g}"
        rows.append(("measured", f"{found}, over {figures['sweeps']:,} sweeps at rho = {figures['rho']:g}"))
    return rows
