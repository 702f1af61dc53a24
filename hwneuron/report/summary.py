"""A design's figures as plain data, and that data as text."""

import math
from collections.abc import Mapping
from typing import Any

from hwneuron.approx import Accuracy
from hwneuron.approx.goal import UNDER_ONE_STEP
from hwneuron.fixed import Format

Summary = Mapping[str, Any]
_HOW = {
    "exhaustive": "checked on every input",
    "proved": "proved for every input",
    "sampled": "for every input unless the function has a feature that a million samples missed",
}


def describe_format(number: Format) -> dict[str, Any]:
    return {"format": str(number), "min": number.min, "max": number.max, "step": number.step}


def describe_error(accuracy: Accuracy, source: Format, result: Format) -> dict[str, Any]:
    steps = {name: getattr(accuracy, name) for name in ("limit", "bound", "worst", "mean", "rms")}
    return {name: value * result.step for name, value in steps.items()} | {
        "steps": steps,
        "worst_at": float(source.to_real(accuracy.worst_code)),
        "worst_at_code": accuracy.worst_code,
        "check": accuracy.check,
        "reversals": accuracy.reversals,
        "inputs": accuracy.inputs,
    }


def summary_text(summary: Summary) -> str:
    error = summary["error"]
    if error["check"] == "exhaustive":
        checked = [("checked", f"on every input ({error['inputs']:,})")]
        estimated = ""
    else:
        checked = [
            ("bound", f"{_amount(error, 'bound')}, {_HOW[error['check']]}"),
            (
                "checked",
                "at the ends of each stretch of constant output; straight pieces by exact arithmetic",
            ),
        ]
        estimated = f", estimated on {error['inputs']:,} uniform inputs"
    rows = [
        *_ports_and_method(summary),
        ("size", f"{_size(summary)}; {_timing(summary)}"),
        ("limit", "under 1 step" if error["steps"]["limit"] == UNDER_ONE_STEP else _amount(error, "limit")),
        ("worst error", f"{_amount(error, 'worst')} at x = {error['worst_at']:.10g}"),
        ("mean error", _amount(error, "mean") + estimated),
        ("RMS error", _amount(error, "rms") + estimated),
        ("reversals", _reversals(error["reversals"])),
        *checked,
        *([("verified", verdict(record)) for record in summary["verifications"]] or [("verified", "no")]),
    ]
    return "\n".join([_title(summary), *(f"  {label:<12} {text}" for label, text in rows)])


def header_lines(summary: Summary) -> list[str]:
    """The comment at the top of the HDL."""
    error = summary["error"]
    rows = [
        *_ports_and_method(summary),
        ("latency", _timing(summary)),
        ("worst error", f"{_amount(error, 'bound')}, {_HOW[error['check']]}"),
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


def synthesis_text(result: Summary) -> str:
    names = {"luts": "LUTs", "carries": "carries", "flip_flops": "flip-flops", "brams": "RAMs", "dsps": "DSPs"}
    text = f"{result['target']} {result['device']}: " + ", ".join(f"{result[key]:,} {names[key]}" for key in names)
    if result["logic_cells"] is not None:
        text += f"; {result['logic_cells']:,} logic cells"
    return f"{text} at {result['fmax_mhz']:g} MHz" if result["fmax_mhz"] else text


def _title(summary: Summary) -> str:
    settings = "".join(f"; {name} = {value:.10g}" for name, value in summary["parameters"].items())
    return f"{summary['top']}: y = {summary['definition']}{settings}"


def _ports_and_method(summary: Summary) -> list[tuple[str, str]]:
    def port(name: str) -> str:
        number = summary[name]
        return f"{number['format']}, {number['min']:.10g} to {number['max']:.10g} in steps of {number['step']:.10g}"

    method = f"{summary['method']}: {summary['details']}"
    return [("input x", port("input")), ("output y", port("output")), ("method", method)]


def _size(summary: Summary) -> str:
    if summary["placed"]:
        return synthesis_text(summary["placed"])
    return f"about {summary['estimated_luts']:,} LUTs on {summary['target']} (an estimate)"


def _reversals(count: int | None) -> str:
    if count is None:
        return "not counted"
    return f"{count or 'no'} step{'s' * (count != 1)} against the function's direction"


def _timing(summary: Summary) -> str:
    return (
        f"{summary['latency']} clock{'s' * (summary['latency'] > 1)} from x to y"
        if summary["latency"]
        else "combinational"
    )


def _amount(error: Summary, name: str) -> str:
    steps = error["steps"][name]
    # An error under one step must not read as a whole one.
    digits = 4 if steps >= 1 else max(4, 1 - math.floor(math.log10(1 - steps)))
    return f"{error[name]:.5g} ({steps:.{digits}g} steps)"
