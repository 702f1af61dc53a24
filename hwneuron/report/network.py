"""The summary of a network's design, as text, as panels and as a page."""

from collections.abc import Sequence
from typing import Any

from hwneuron.data.columns import listed
from hwneuron.report.fidelity import accuracy_rows, each_rows, finding_text, rows_of_the_test, target_met, target_text
from hwneuron.report.fit import fit_text
from hwneuron.report.hardware import design_report, target_card
from hwneuron.report.page import Card, Report
from hwneuron.report.panels import Panel, Series
from hwneuron.report.parts import network_split
from hwneuron.report.summary import (
    ROW_KINDS,
    Row,
    Summary,
    counted,
    header,
    port_rows,
    sentence,
    size,
    stream_rows,
    table,
    verified_rows,
)

_MOST_CLASSES, _MOST_NAMED, _MOST_UNREAD = 12, 6, 24


def summary_text(summary: Summary) -> str:
    return "\n".join(table(_title(summary), _rows(summary)))


def report(summary: dict[str, Any]) -> Report:
    summary = summary | {"error_parts": summary.get("error_parts")}
    shown = [*_against_float(summary), *panels(summary)]
    renamed = [f"{port['port']} is {port['name']}" for port in summary["inputs"] if port["name"] != port["port"]]
    columns = ", ".join(renamed[:_MOST_CLASSES]) + ", ..." * (len(renamed) > _MOST_CLASSES)
    rows = [("columns", columns)] * bool(renamed) + _rows(summary)
    return design_report(summary, _title(summary), rows, _card(summary), network_split(summary), shown)


def _card(summary: Summary) -> Card:
    first, limit, test = summary["judged"][0], summary["limit"], summary.get("test")
    findings = [*summary["judged"], test] if test else summary["judged"]
    lines = [f"{sentence(finding_text(summary, finding))}." for finding in findings]
    accuracies = accuracy_rows(summary.get("labels")) + accuracy_rows(test and test["labels"])
    lines += [sentence(f"{measure}: {text}.") for measure, text in accuracies]
    lines += [f"The target is {target_text(summary)}." if limit is not None else "This is statistical, and no proof."]
    if summary["stochastic"]:
        lines.append("Each neuron is taken to pass on its mean; one draw varies more.")
    facts = {"limit": limit, "basis": "statistical", "met": target_met(summary)}
    if summary["output"] == "class":
        value = first["agreement"]
        figure = f"{min(value, 0.9999) if first['missed'] else value:.2%}"  # a few misses must not read as none
        facts |= {"value": value, "unit": "share of rows"}
        return target_card("Agreement", figure, "keep their class", lines, facts)
    facts |= {"value": first["bound"], "unit": "output"}
    return target_card("Error", f"{first['bound']:.4g}", "on 99.9% of rows", lines, facts)


def _against_float(summary: Summary) -> list[Panel]:
    """From counts and bins, since the folder keeps no rows. An older folder has none of them."""
    kind = ROW_KINDS[summary["judged"][0]["kind"]]
    if leads := summary.get("by_lead"):
        counts, places = summary["by_class"], range(len(summary["by_class"]["rows"]))
        given = [
            Series(places, counts["rows"], "float model", "bars"),
            Series(places, counts["given"], "hardware", "ring"),
        ]
        shares = [missed / (rows or 1) for rows, missed in zip(leads["rows"], leads["missed"], strict=True)]
        return [
            Panel(
                "float model and hardware",
                "class",
                "rows",
                given,
                note=f"The {kind} that each puts in a class.",
                ticks=_class_names(summary),
            ),
            Panel(
                "changes of class, by how close the call was",
                "rows by lead, up to this percentile",
                "share that change class",
                [_bars(shares)],
                note="The lead is the gap between the float model's two best scores. Close calls are on the left.",
                ticks=[f"{percentile:g}" for percentile in leads["percentiles"]],
            ),
        ]
    if not (bins := summary.get("by_output")):
        return []
    x, limit = bins["float"], summary["limit"]
    means = [wanted + error for wanted, error in zip(x, bins["mean"], strict=True)]
    curves = [Series(x, means, "hardware", "points"), Series(x, x, "float model", "dashed")]
    errors = [Series(x, bins[key], key, "points" if key == "mean" else "line") for key in ("highest", "mean", "lowest")]
    if limit is not None:
        errors += [Series([x[0], x[-1]], [side * limit] * 2, "target" * (side > 0), "limit") for side in (1, -1)]
    note = f"Every output on {kind}, in bins of equal count."
    return [
        Panel("float model and hardware", "the float model's output", "mean output", curves, note=note),
        Panel("error across the output", "the float model's output", "hardware less float", errors, note=note),
    ]


def _class_names(summary: Summary) -> list[str]:
    classes = summary["classes"] or ()
    return list(map(str, classes)) if len(classes) <= _MOST_NAMED else []


def _rows(summary: Summary) -> list[Row]:
    rows = [*_facts(summary), *(("", finding_text(summary, finding)) for finding in summary["judged"][1:])]
    rows += [*each_rows(summary), *accuracy_rows(summary.get("labels")), *rows_of_the_test(summary)]
    used = f"{summary['inputs_used']} of {len(summary['inputs'])} are read"
    rows.append(("features", f"{used}; {summary['inputs_saturated']:.2%} of their values saturate"))
    if unread := summary.get("inputs_unread"):
        rows.append(("not read", listed(unread, _MOST_UNREAD)))
    rows += [(f"layer {number}", _layer(summary, number)) for number in range(len(summary["layers"]))]
    rows.append(("size", f"{size(summary)}; {fit_text(summary)}"))
    return [*rows, *verified_rows(summary)]


def header_lines(summary: Summary) -> list[str]:
    return header(_title(summary), _facts(summary), summary)


def panels(summary: Summary) -> list[Panel]:
    layers, kind = summary["layers"], ROW_KINDS[summary["judged"][0]["kind"]]
    if counts := summary.get("by_class"):
        shares = [missed / (rows or 1) for rows, missed in zip(counts["rows"], counts["missed"], strict=True)]
        first = Panel(
            f"{kind} that change class",
            "the float model's class",
            "share",
            [_bars(shares)],
            ticks=_class_names(summary),
        )
    else:
        errors = Series(summary["errors"]["centres"], summary["errors"]["counts"], style="bars")
        first = Panel(f"errors on {kind}", "hardware less float", "outputs", [errors])
    widths = [port["bits"] for port in summary["inputs"]], [bits for layer in layers for bits in layer["signal_bits"]]
    signals = [Series(range(len(widths[0])), widths[0], "inputs", "bars")]
    signals += [Series(range(len(widths[0]), sum(map(len, widths))), widths[1], "neurons, layer by layer", "bars")]
    title, unit, key = ("size (an estimate)", "LUTs", "estimated_luts")
    if summary["shared"]:
        title, unit, key = ("work", "weights other than zero", "weights")
    found = [
        first,
        Panel("widths", "signal", "bits", signals),
        Panel(title, "layer", unit, [_bars([layer[key] for layer in layers])]),
    ]
    if all(layer["relative_error"] is None for layer in layers):  # not measured, which bars would show as none
        return found
    relative = _bars([layer["relative_error"] or 0 for layer in layers])
    return [*found, Panel("RMS error, as a share of the signals' spread", "layer", "share", [relative])]


def _bars(values: Sequence[float]) -> Series:
    return Series(range(len(values)), values, style="bars")


def _title(summary: Summary) -> str:
    shape, kinds = "-".join(map(str, summary["sizes"])), ", ".join(dict.fromkeys(summary["activations"]))
    return f"{summary['top']}: a {shape} network ({kinds}) that gives its {summary['output']}"


def _facts(summary: Summary) -> list[Row]:
    rows = [*port_rows("input", summary["inputs"]), *port_rows("output", summary["outputs"])]
    if (classes := summary["classes"]) and classes != list(range(len(classes))):
        named = ", ".join(f"{index} is {name!r}" for index, name in enumerate(classes[:_MOST_CLASSES]))
        rows.append(("classes", named + ", ..." * (len(classes) > _MOST_CLASSES)))
    latency, limit = summary["latency"], summary["limit"]
    rows.append(("method", f"{summary['method']}: {summary['details']}"))
    clocks = f"{counted(latency, 'clock')} from input to output" if latency else "combinational"
    clocks += " from its inputs, with clocked noise" * (summary["stochastic"] and not latency)
    rows += stream_rows(summary) or [("timing", f"fully parallel, {clocks}")]
    if shared := summary["shared"]:
        in_luts = shared["multipliers"] - shared["dsp_multipliers"]
        blocks = counted(shared["dsps"], "DSP block") + f", but for {in_luts} in LUTs" * bool(in_luts)
        place = blocks if shared["dsps"] else "LUTs"
        skips = "; zero weights are skipped" * shared["sparse"]
        rows.append(("multipliers", f"{shared['multipliers']}, shared by all the neurons, in {place}{skips}"))
    if summary["stochastic"]:
        rows.append(("draws", "each clock gives one draw; the figures below are for each neuron passing on its mean"))
    if limit is not None:
        rows.append(("target", target_text(summary)))
    measure = "agreement" if summary["output"] == "class" else "error"
    return [*rows, (measure, finding_text(summary, summary["judged"][0]))]


def _layer(summary: Summary, number: int) -> str:
    layer = summary["layers"][number]
    if not layer["neurons"]:
        return "removed"
    before = f" of {summary['sizes'][number + 1]}" if number + 2 < len(summary["sizes"]) else ""
    parts = [
        f"{layer['neurons']}{before} neurons" if before else counted(layer["neurons"], "neuron"),
        f"{counted(layer['weights'], 'weight')} of up to {counted(layer['weight_bits'], 'bit')} in "
        + counted(layer["digits"], "digit"),
        f"sums of {_span(layer['sum_bits'])} bits, signals of {_span(layer['signal_bits'])}",
        *([] if layer["relative_error"] is None else [f"error {layer['relative_error']:.2%}"]),
        f"{layer['saturated']:.1%} saturate",
        *([] if summary["shared"] else [f"{layer['estimated_luts']:,} LUTs"]),
    ]
    return "; ".join(parts)


def _span(bits: Sequence[int]) -> str:
    return str(bits[0]) if min(bits) == max(bits) else f"{min(bits)} to {max(bits)}"
