"""The report of a training run, as text, as panels and as a page."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwneuron.fixed import Floats
from hwneuron.network import Network
from hwneuron.report.page import Card, Report
from hwneuron.report.panels import Panel, Series, Style
from hwneuron.report.summary import Row, Summary, sentence, table

_MOST_EDGES, _MOST_NAMED = 600, 8
_NODES: dict[str, Style] = {"sigmoid": "nodes", "step": "steps"}


def summary_text(summary: Summary) -> str:
    return "\n".join(table(_title(summary), _rows(summary)))


def report(summary: dict[str, Any], panels: Sequence[Panel]) -> Report:
    rows, measure, held = _rows(summary), summary["measure"], summary["held_out"]
    texts = {label: sentence(f"{label}: {text}.") for label, text in rows}
    lines = [f"On all {summary['rows']:,} rows, which it was trained on: unseen rows may do worse."]
    lines += [texts["held out"]] if held else []
    score = {"value": summary["score"], "unit": measure}
    weights = {"value": summary["weights"], "unit": "weights"}
    flight = {"value": summary["iterations"], "unit": "iterations", "stopped": summary["stopped"]}
    unbuilt = "This is a float network: hwneuron build makes its hardware, and verifies that."
    cards = {
        "score": Card(sentence(measure), f"{summary['score']:.4f}", "", "plain", "training rows", lines, score),
        "size": Card(
            "Size",
            f"{summary['weights']:,}",
            "weights",
            "plain",
            "simplified",
            [texts["pruned"], texts["steps"]],
            weights,
        ),
        "swarm": Card(
            "Swarm",
            f"{summary['iterations']:,}",
            "iterations",
            "open" if summary["stopped"] == "interrupted" else "plain",
            summary["stopped"],
            [f"The best flight, a {summary['flight']} one, at a fitness of {summary['fitness']:.4g}.", unbuilt],
            flight,
        ),
    }
    return Report(f"Training: {_title(summary).replace(':', ',')}", summary, cards, rows, panels)


def _title(summary: Summary) -> str:
    before, after = ("-".join(map(str, summary["sizes"][when])) for when in ("before", "after"))
    return f"{summary['task']}: a {before} network became {after}"


def _rows(summary: Summary) -> list[Row]:
    step, measure = summary["step_above"], summary["measure"]
    flight, pruned = (
        f"a {summary['flight']} flight, {summary['stopped']} after {summary['iterations']:,}",
        f"{summary['pruned']} of {summary['hidden']}",
    )
    features = f"{summary['features_used']} of {summary['sizes']['after'][0]}"
    rows = [(name, ", ".join(map(str, summary[name]))) for name in ("classes", "ignored") if summary[name]]
    rows += [
        ("swarm", f"{flight} iterations, at a fitness of {summary['fitness']:.4g}"),
        ("pruned", f"{pruned} hidden PEs, with slopes of size up to {summary['prune_below']:.3g}"),
        ("steps", "none" if step is None else f"{summary['steps']}, with slopes of size from {step:.3g}"),
        ("left", f"{summary['weights']:,} weights, on {features} features"),
        (measure, f"{summary['score']:.4f} on all {summary['rows']:,} rows, which it was trained on"),
    ]
    if held := summary["held_out"]:
        found = f"{held['before']:.4f} before the simplifications and {held['after']:.4f} after"
        rows.append(("held out", f"{found}, on the {held['rows']:,} rows that chose the thresholds"))
    return rows


def curves(summary: Summary, histories: Mapping[str, Floats], slopes: Floats) -> list[Panel]:
    named = 1 < len(histories) <= _MOST_NAMED
    flights = [Series(range(len(history)), history, name * named) for name, history in histories.items()]
    iterations = np.linspace(0, summary["iterations"], len(slopes))
    paths = [Series(iterations, slope) for slope in slopes.T[: summary["hidden"]]]
    paths += [
        Series(iterations, slope, "" if n else "outputs", "dashed")
        for n, slope in enumerate(slopes.T[summary["hidden"] :])
    ]
    return [
        Panel("convergence", "iteration", "best fitness", flights, log="y", note="Lower is better."),
        Panel(
            "slopes",
            "iteration",
            "k",
            paths,
            note="A PE whose slope nears zero is pruned, and a steep one becomes a step.",
        ),
    ]


def drawing(title: str, network: Network, spreads: Floats) -> Panel:
    """A line is as thick as its weight matters to its PE. Only the strongest are drawn."""
    places = [np.linspace(1, 0, size + 2)[1:-1] for size in network.sizes]
    edges, nodes = [], {"input": [(0, y) for y in places[0]]}
    for number, layer in enumerate(network.layers):
        effects = layer.weights * (spreads[:, None] if number == 0 else 1)
        effects = effects / np.maximum(abs(effects).max(axis=0), 1e-300)
        edges += [
            (abs(effects[i, j]), effects[i, j] > 0, number, places[number][i], places[number + 1][j])
            for i, j in np.argwhere(effects)
        ]
        for kind, y in zip(layer.activations, places[number + 1], strict=True):
            nodes.setdefault(kind.name, []).append((number + 1, y))
    strongest = sorted(edges)[-_MOST_EDGES:]
    series = [
        Series([x, x + 1], [a, b], style="plus" if up else "minus", width=2 * size) for size, up, x, a, b in strongest
    ]
    series += [
        Series([x for x, _ in points], [y for _, y in points], name, _NODES.get(name, "ports"))
        for name, points in nodes.items()
    ]
    return Panel(f"{title}: blue weights are positive, and red negative", "", "", series, bare=True)
