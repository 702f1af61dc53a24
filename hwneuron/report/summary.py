"""A design's figures as plain data, and that data as text."""

import math
from collections.abc import Mapping
from typing import Any

from hwneuron.approx import Accuracy
from hwneuron.approx.goal import UNDER_ONE_STEP
from hwneuron.fixed import Format

Summary = Mapping[str, Any]


def describe_format(number: Format) -> dict[str, Any]:
    return {"format": str(number), "min": number.min, "max": number.max, "step": number.step}


def describe_error(accuracy: Accuracy, source: Format, result: Format) -> dict[str, Any]:
    steps = {name: getattr(accuracy, name) for name in ("limit", "bound", "worst", "mean", "rms")}
    return {name: value * result.step for name, value in steps.items()} | {
        "steps": steps,
        "worst_at": float(source.to_real(accuracy.worst_code)),
        "worst_at_code": accuracy.worst_code,
        "exhaustive": accuracy.exhaustive,
        "inputs": accuracy.inputs,
    }


def summary_text(summary: Summary) -> str:
    error = summary["error"]
    if error["exhaustive"]:
        checked = [("checked", f"on every input ({error['inputs']:,})")]
        estimated = ""
    else:
        checked = [
            ("bound", f"{_amount(error, 'bound')}, proved for every input"),
            (
                "checked",
                "at the ends of each stretch of constant output; straight pieces by exact arithmetic",
            ),
        ]
        estimated = f", estimated on {error['inputs']:,} uniform inputs"
    rows = [
        *_ports_and_method(summary),
        ("size", f"about {summary['estimated_luts']:,} LUT4s (an estimate), {_timing(summary)}"),
        ("limit", "under 1 step" if error["steps"]["limit"] == UNDER_ONE_STEP else _amount(error, "limit")),
        ("worst error", f"{_amount(error, 'worst')} at x = {error['worst_at']:.10g}"),
        ("mean error", _amount(error, "mean") + estimated),
        ("RMS error", _amount(error, "rms") + estimated),
        *checked,
        *([("verified", verdict(record)) for record in summary["verifications"]] or [("verified", "no")]),
    ]
    return "\n".join([_title(summary), *(f"  {label:<12} {text}" for label, text in rows)])


def header_lines(summary: Summary) -> list[str]:
    """The comment at the top of the HDL."""
    error = summary["error"]
    how = "checked" if error["exhaustive"] else "proved"
    rows = [
        *_ports_and_method(summary),
        ("latency", _timing(summary)),
        ("worst error", f"{_amount(error, 'bound')}, {how} on every input"),
    ]
    lines = [f"  {label:<12} {text}" for label, text in rows]
    return [f"Module {_title(summary)}", *lines, "", "Generated with MyHDL by:", f"  {summary['command']}"]


def verdict(record: Summary) -> str:
    subject = "the Verilog" if record["reads_verilog"] else "the MyHDL blocks (not the Verilog text)"
    coverage = "every input" if record["exhaustive"] else "a sample of the inputs"
    return (
        f"{record['simulator']} ran {subject} on {coverage} ({record['vectors']:,} vectors): "
        "every bit matches the emulator"
    )


def _title(summary: Summary) -> str:
    settings = "".join(f"; {name} = {value:.10g}" for name, value in summary["parameters"].items())
    return f"{summary['top']}: y = {summary['definition']}{settings}"


def _ports_and_method(summary: Summary) -> list[tuple[str, str]]:
    def port(name: str) -> str:
        number = summary[name]
        return f"{number['format']}, {number['min']:.10g} to {number['max']:.10g} in steps of {number['step']:.10g}"

    method = f"{summary['method']}: {summary['details']}"
    return [("input x", port("input")), ("output y", port("output")), ("method", method)]


def _timing(summary: Summary) -> str:
    return f"{summary['latency']} clocks" if summary["latency"] else "combinational"


def _amount(error: Summary, name: str) -> str:
    steps = error["steps"][name]
    # An error under one step must not read as a whole one.
    digits = 4 if steps >= 1 else max(4, 1 - math.floor(math.log10(1 - steps)))
    return f"{error[name]:.5g} ({steps:.{digits}g} steps)"
