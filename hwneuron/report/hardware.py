"""What the page of every design has: its cost, its verification, and what no longer holds after an edit."""

from collections.abc import Sequence
from typing import Any

from hwneuron.report.page import Card, Report, Split
from hwneuron.report.panels import Panel
from hwneuron.report.summary import Row, Summary, counted, size, verified_rows


def design_report(
    summary: dict[str, Any], title: str, rows: Sequence[Row], error: Card, split: Split | None, panels: Sequence[Panel]
) -> Report:
    warnings = []
    if edited := summary["edited"]:
        files = " and ".join(edited)
        if set(edited) <= set(summary["sha256"]):
            warnings.append(f"Edited since the build: {files}. The error and the cost are of the circuit as built.")
        else:
            warnings.append(
                f"Edited since the build: {files}. Only the verdict's error is from before that. Build it again."
            )
            error = error._replace(state="open", badge="out of date", facts=error.facts | {"met": None})
    cards = {"error": error, "cost": _cost(summary), "verified": _verified(summary)}
    digests = [(name, f"SHA-256 {digest}") for name, digest in summary["sha256"].items()]
    return Report(title, summary, cards, [*rows, ("command", summary["command"]), *digests], panels, split, warnings)


def target_card(label: str, figure: str, unit: str, lines: Sequence[str], facts: dict[str, Any]) -> Card:
    """`facts` has `met`, which is None without a target."""
    if facts["met"] is None:
        return Card(label, figure, unit, "plain", "no target", lines, facts)
    if facts["met"]:
        return Card(label, figure, unit, "good", "target met", lines, facts)
    return Card(label, figure, unit, "bad", "target missed", lines, facts)


def _cost(summary: Summary) -> Card:
    placed, latency, interval = summary["placed"], summary["latency"], summary["interval"]
    luts = placed["luts"] if placed else summary["estimated_luts"]
    if placed:
        lines = [f"From Yosys and nextpnr, for the {size(summary)}."]
    else:
        blocks = {"block RAM": summary["estimated_rams"], "DSP block": (summary.get("shared") or {}).get("dsps")}
        others = " and ".join(counted(count, name) for name, count in blocks.items() if count)
        lines = [f"And {others}."] * bool(others) + ["Estimated from the circuit: hwneuron synth measures it."]
    rate = f"a sample every {interval:,} clocks" if interval > 1 else "a sample every clock"
    if latency:
        lines.append(f"A latency of {counted(latency, 'clock')}, and {rate}.")
    else:
        lines.append("No pipeline: a latency of 0 clocks.")
    facts = {"value": luts, "unit": "LUTs", "estimate": not placed, "latency": latency, "interval": interval}
    badge = "measured" if placed else "estimate"
    return Card("Cost", f"{luts:,}", f"LUT{'s' * (luts != 1)} on {summary['target']}", "plain", badge, lines, facts)


def _verified(summary: Summary) -> Card:
    # Only a simulator that read the text speaks for the Verilog.
    records = [r for r in summary["verifications"] if r["subject"] == "verilog" and r["reads_verilog"]]
    best = max(records, key=lambda record: record["vectors"], default=None)
    rows = verified_rows({**summary, "edited": ()}) if summary["verifications"] else []
    lines = [f"{text if label == 'verified' else f'The {label} {text}'}.".replace("`", "") for label, text in rows]
    if best is None:
        lines.append("The figures here are the emulator's, and no record shows that the Verilog matches it.")
        facts = {"value": 0, "unit": "vectors", "simulator": None, "exhaustive": False}
        return Card("Verilog", "0", "vectors", "open", "not verified", lines, facts)
    facts = {"value": best["vectors"], "unit": "vectors"} | {key: best[key] for key in ("simulator", "exhaustive")}
    badge = "verified in full" if best["exhaustive"] else "verified on a sample"
    return Card("Verilog", f"{best['vectors']:,}", "vectors match", "good", badge, lines, facts)
