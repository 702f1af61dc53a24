"""How closely a network's design follows its float model: overall, for each class or output, and on test rows."""

from collections.abc import Sequence

from hwneuron.data.columns import listed
from hwneuron.report.summary import ROW_KINDS, Row, Summary

_KINDS = ROW_KINDS | {
    "near": "rows made near its boundary",
    "far": "rows made beyond the sample",
    "test": "test rows",
}
_MOST_ROWS = 24  # for classes or outputs; past that the worst are given, and the JSON has all


def target_text(summary: Summary) -> str:
    limit = summary["limit"]
    if summary["output"] == "class":
        each = f", and on {summary['class_limit']:.6g} of each class's" if summary.get("class_limit") else ""
        target = f"the float model's class on {limit:.6g} of unseen rows{each}"
    else:
        least = min((output["limit"] for output in summary.get("each_output", ())), default=limit)
        error = (
            f"{limit:.4g}" if f"{least:.4g}" == f"{limit:.4g}" else f"each output's limit, {least:.4g} to {limit:.4g},"
        )
        target = f"an error within {error} on 99.9% of unseen rows"
    return f"{target}; this is statistical, and no proof"


def target_met(summary: Summary) -> bool | None:
    """On the rows that the summary leads with, for each output too, and on the test rows."""
    first, limit = summary["judged"][0], summary["limit"]
    if limit is None:
        return None
    if summary.get("test") and not summary["test"]["met"]:
        return False
    if summary["output"] == "class":
        return first["agreement"] >= limit
    return first["bound"] <= limit and all(o["bound"] <= o["limit"] for o in summary.get("each_output", ()))


def finding_text(summary: Summary, finding: Summary) -> str:
    rows = f"{finding['rows']:,} {_KINDS[finding['kind']]}"
    if summary["output"] == "class":
        return f"{finding['agreement']:.4f} on {rows} ({finding['missed']:,} differ)"
    text = f"within {finding['bound']:.4g} on 99.9% of {rows}; worst {finding['worst']:.4g}, RMS {finding['rms']:.3g}"
    if finding.get("flips"):  # only in a stored folder whose figures leave them out
        text += f"; a step flips on {finding['flips']:,}, which are left out"
    if any(output["saturated"] for output in summary.get("each_output", ())):
        text += "; the output format saturates"
    return text


def accuracy_rows(labels: Summary | None) -> list[Row]:
    if not labels:
        return []
    rows = (
        f"{labels['rows']:,} {_KINDS[labels['kind']]}" if "kind" in labels else f"all {labels['rows']:,} labelled rows"
    )
    return [(labels["measure"], f"{labels['hardware']:.4g} in hardware and {labels['float']:.4g} in float, on {rows}")]


def each_rows(summary: Summary) -> list[Row]:
    """A row for each class, or for each output."""
    if summary["output"] != "class":
        outputs = summary.get("each_output", ())
        return _output_rows(summary, outputs) if len(outputs) > 1 or any(o["saturated"] for o in outputs) else []
    rows, losses = [], []
    for label, findings in zip(_labels(summary), summary.get("each_class", ()), strict=False):
        kept = [f"{_kept(finding)} of {finding['rows']:,} {_KINDS[finding['kind']]}" for finding in findings]
        text = f"keeps {'; '.join(kept)}" if kept else "no row was found to which the float model gives it"
        rows.append((f"class {label}", text))
        losses.append(max((1 - finding["agreement"] for finding in findings), default=1))
    return _worst(rows, losses, "classes")


def rows_of_the_test(summary: Summary) -> list[Row]:
    if not (test := summary.get("test")):
        return []
    missed = ", which misses the target" if test["met"] is False else ""
    rows = [("test", finding_text(summary, test) + missed), *accuracy_rows(test["labels"])]
    if len(outputs := test.get("each_output", ())) > 1:
        rows += [("", f"{name}: {text}") for name, text in _output_rows(summary, outputs)]
    if "confusion" in test:
        rows += _confusion_rows(_labels(summary), test)
    return rows


def _labels(summary: Summary) -> list[str]:
    return [repr(label) for label in summary["classes"] or range(max(summary["sizes"][-1], 2))]


def _kept(finding: Summary) -> str:
    return f"{min(finding['agreement'], 0.999):.1%}" if finding["missed"] else "all"


def _output_rows(summary: Summary, outputs: Sequence[Summary]) -> list[Row]:
    rows = []
    for port, output in zip(summary["outputs"], outputs, strict=True):
        text = f"within {output['bound']:.4g}"
        if output["limit"] is not None:
            text += f" (limit {output['limit']:.4g})"
        text += f"; worst {output['worst']:.4g}, RMS {output['rms']:.3g}"
        if output["saturated"]:
            text += f"; {port['format']} saturates on {max(output['saturated'], 1e-4):.2%} of the rows"
        rows.append((port["port"], text))
    return _worst(rows, [output["bound"] / (output["limit"] or 1) for output in outputs], "outputs")


def _confusion_rows(labels: Sequence[str], test: Summary) -> list[Row]:
    rows, losses = [], []
    for label, counts, recall, in_float in zip(
        labels, test["confusion"], test["recall"]["hardware"], test["recall"]["float"], strict=True
    ):
        if recall is None:
            continue
        given = sorted(zip(counts, labels, strict=True), key=lambda pair: -pair[0])
        cells = listed([f"{count:,} as {name}" for count, name in given if count], _MOST_ROWS)
        beside = f" (float {in_float:.4f})" if test["labels"] else ""
        rows.append(("", f"class {label}: recall {recall:.4f}{beside}; {cells}"))
        losses.append(1 - recall)
    return _worst(rows, losses, "classes")


def _worst(rows: Sequence[Row], losses: Sequence[float], what: str) -> list[Row]:
    if len(rows) <= _MOST_ROWS:
        return list(rows)
    shown = sorted(sorted(range(len(rows)), key=lambda index: -losses[index])[:_MOST_ROWS])
    return [*(rows[index] for index in shown), ("", f"the other {len(rows) - _MOST_ROWS:,} {what} do no worse")]
