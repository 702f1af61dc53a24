"""The report of a training run, as text, as panels and as a page."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwneuron.data.missing import named
from hwneuron.data.rows import Places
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

    def lines(*labels: str) -> list[str]:
        return [texts[label] for label in labels if label in texts]

    value = held["after"] if held else summary["score"]
    basis = "held-out rows" if held else "training rows"
    score = {"value": value, "unit": measure}
    weights = {"value": summary["weights"], "unit": "weights"}
    unbuilt = "This is a float network: hwneuron build makes its hardware, and verifies that."
    sizes = [*lines("pruned", "steps", "weights"), unbuilt]
    cards = {
        "score": Card(sentence(measure), f"{value:.4f}", "", "plain", basis, lines(measure, "fit", "left out"), score),
        "size": Card("Size", f"{summary['weights']:,}", "weights", "plain", "in float", sizes, weights),
    }
    if summary["hidden"]:
        cards["swarm"] = Card(
            "Swarm",
            f"{summary['iterations']:,}",
            "iterations",
            "open" if summary["stopped"] == "interrupted" else "plain",
            summary["stopped"],
            [f"The best flight, a {summary['flight']} one, at a fitness of {summary['fitness']:.4g}."],
            {"value": summary["iterations"], "unit": "iterations", "stopped": summary["stopped"]},
        )
    return Report(f"Training: {_title(summary).replace(':', ',')}", summary, cards, rows, panels)


def _title(summary: Summary) -> str:
    before, after = ("-".join(map(str, summary["sizes"][when])) for when in ("before", "after"))
    if not summary["hidden"]:
        return f"{summary['task']}: a {after} {'logistic' if summary['classes'] else 'linear'} regression"
    return f"{summary['task']}: a {before} network became {after}"


def _rows(summary: Summary) -> list[Row]:
    rows = [(name, ", ".join(map(str, summary[name]))) for name in ("classes", "ignored") if summary[name]]
    if summary["dropped"]:
        ((units, numbers),) = summary["dropped_at"].items()
        share = f"{summary['dropped']:,} of {summary['dropped'] + summary['rows']:,} rows"
        rows.append(("left out", f"{share}, for missing cells: {named(Places(units[:-1], numbers))}"))
    if summary["hidden"]:
        rows += _swarm_rows(summary)
    features = f"{summary['features_used']} of {summary['sizes']['after'][0]}"
    return [*rows, ("weights", f"{summary['weights']:,}, on {features} features"), *_score_rows(summary)]


def _swarm_rows(summary: Summary) -> list[Row]:
    step = summary["step_above"]
    flight = f"a {summary['flight']} flight, {summary['stopped']} after {summary['iterations']:,} iterations"
    pruned = f"{summary['pruned']} of {summary['hidden']}"
    return [
        ("swarm", f"{flight}, at a fitness of {summary['fitness']:.4g}"),
        ("pruned", f"{pruned} hidden PEs, with slopes of size up to {summary['prune_below']:.3g}"),
        ("steps", "none" if step is None else f"{summary['steps']}, with slopes of size from {step:.3g}"),
    ]


def _score_rows(summary: Summary) -> list[Row]:
    fit = ("fit", f"{summary['score']:.4f} on all {summary['rows']:,} rows, which it was trained on")
    held = summary["held_out"]
    if not held:
        return [(summary["measure"], "not measured: there are too few rows to hold any out"), fit]
    text = f"{held['after']:.4f} on {held['rows']:,} held-out rows, before a last fit on all the rows"
    if held["before"] != held["after"]:
        text += f"; {held['before']:.4f} with no PE simplified"
    return [(summary["measure"], text), fit]


def curves(summary: Summary, histories: Mapping[str, Floats], slopes: Floats) -> list[Panel]:
    labelled = 1 < len(histories) <= _MOST_NAMED
    flights = [Series(range(len(history)), history, name if labelled else "") for name, history in histories.items()]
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
