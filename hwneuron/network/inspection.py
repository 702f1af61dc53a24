"""What quantisation did to a network, layer by layer and on the rows given, as plain data."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from hwneuron.circuit import Circuit, Value
from hwneuron.circuit.cost import node_luts
from hwneuron.circuit.strips import TableRunner
from hwneuron.fixed import Floats, Integers
from hwneuron.network.judging import Emulation, Judge
from hwneuron.network.labels import label_figures
from hwneuron.network.model import Label, Network
from hwneuron.network.quantise import Outcome, Wish
from hwneuron.network.quantised import Quantised, Wiring
from hwneuron.network.rows import Rows
from hwneuron.network.student import Examples

_LAYER_ROWS, _LABELLED_ROWS, _BINS = 4096, 200_000, 40
_OUTPUT_BINS, _PERCENTILES = 24, (1, 2, 5, 10, 25, 50, 100)


def inspect(
    network: Network, wish: Wish, outcome: Outcome, circuit: Circuit | None, labels: Sequence[Label] | None
) -> dict[str, Any]:
    """Without the parallel circuit, the layers get no sizes."""
    quantised, evidence, limit = outcome.quantised, outcome.evidence, outcome.limit
    judged, emulation = evidence.judging[0], Emulation(network, quantised, outcome.cores)
    # A second set of probes lies around the rows that were fitted, and so says less.
    findings = outcome.findings[: 2 if judged.kind == "real" else 1]
    if evidence.real is not None and len(evidence.real) and judged.kind != "real":
        real = Judge(network, wish.output, Rows(evidence.real, "real"))
        findings.append(real(emulation, outcome.findings[0].bound or 0 if limit is None else limit))
    judge = Judge(network, wish.output, Rows(judged.values[:20_000], judged.kind))
    found = emulation(judge.rows.values)[0]
    watched, wiring = quantised.circuit(outcome.cores, _everything)
    figures: dict[str, Any] = {
        "output": wish.output,
        "limit": limit,
        "judged": [finding.described() for finding in findings],
        "inputs_used": len(quantised.live()[0]),
        "inputs_saturated": _saturated_inputs(
            outcome, judged.values[:_LAYER_ROWS] if wish.data is None else wish.data[:_LABELLED_ROWS]
        ),
        "layers": _layers(outcome, judged.values[:_LAYER_ROWS], circuit, watched, wiring),
        "error_parts": _parts(judge, found, quantised, [2.0**-frac for _, frac in wiring.outputs]),
    }
    if wish.output == "class":
        size = network.class_count
        counts = np.bincount(judge.wanted, minlength=size), np.bincount(judge.wanted, found[:, 0] != judge.wanted, size)
        figures["by_class"] = {"rows": counts[0].tolist(), "missed": counts[1].astype(int).tolist()}
        figures["by_class"]["given"] = np.bincount(found[:, 0].astype(np.int64), minlength=size).tolist()
        figures["by_lead"] = _by_lead(judge, found[:, 0] != judge.wanted)
    else:
        counted, edges = np.histogram(found - judge.wanted, _BINS)
        figures["errors"] = {"centres": ((edges[1:] + edges[:-1]) / 2).tolist(), "counts": counted.tolist()}
        figures["by_output"] = _by_output(np.ravel(judge.wanted).astype(np.float64), np.ravel(found - judge.wanted))
    if labels is not None and wish.data is not None:
        everything = Judge(network, wish.output, Rows(wish.data[:_LABELLED_ROWS], "real"))
        hardware = emulation(everything.rows.values)[0]
        figures["labels"] = label_figures(network, wish.output, labels[:_LABELLED_ROWS], everything.wanted, hardware)
    return figures


def _parts(judge: Judge, found: Floats, quantised: Quantised, steps: Sequence[float]) -> dict[str, Any]:
    """From the float model to the hardware in three moves: round the inputs, round the outputs, and all else."""
    rows, wanted = judge.rows, judge.wanted
    columns = [number.to_real(number.quantize(x)) for number, x in zip(quantised.inputs, rows.values.T, strict=True)]
    on_codes = Judge(judge.network, judge.output, Rows(np.stack(columns, axis=1), rows.kind)).wanted
    if judge.output == "class":
        found, rounded = found[:, 0], on_codes
    else:
        rounded = np.rint(on_codes / steps) * steps
        rounded = rounded.clip(quantised.result.min, quantised.result.max) if quantised.result else rounded

    def sizes(errors: Floats) -> dict[str, Any]:
        if judge.output == "class":
            changed = int(np.count_nonzero(errors))
            return {"share": changed / len(errors), "changed": changed, "estimate": True}
        return {"rms": float(np.sqrt(np.square(errors).mean())), "worst": float(abs(errors).max()), "estimate": True}

    return {
        "unit": "share of rows" if judge.output == "class" else "output",
        "rows": len(found),
        "kind": rows.kind,
        "input_rounding": sizes(on_codes - wanted),
        "rest_of_the_network": sizes(found - rounded),
        "output_rounding": sizes(rounded - on_codes) | {"estimate": judge.output != "class"},
        "total": sizes(found - wanted),
    }


def _by_lead(judge: Judge, missed: Integers) -> dict[str, Any]:
    """The rows in groups, from those that the float model only just decides."""
    scores = np.sort(judge.network.mean_field(judge.rows.values), axis=1)
    leads = scores[:, -1] - scores[:, -2] if scores.shape[1] > 1 else abs(scores[:, 0] - judge.network.boundary)
    groups = np.split(missed[np.argsort(leads, kind="stable")], [len(leads) * p // 100 for p in _PERCENTILES[:-1]])
    return {"percentiles": list(_PERCENTILES), "rows": list(map(len, groups)), "missed": [int(g.sum()) for g in groups]}


def _by_output(wanted: Floats, errors: Floats) -> dict[str, list[float]]:
    """In bins of equal count, so that no point stands for one row."""
    bins = np.array_split(np.argsort(wanted, kind="stable"), min(_OUTPUT_BINS, -(-len(wanted) // _BINS)))
    return {
        "float": [float(wanted[members].mean()) for members in bins],
        "mean": [float(errors[members].mean()) for members in bins],
        "lowest": [float(errors[members].min()) for members in bins],
        "highest": [float(errors[members].max()) for members in bins],
    }


def _saturated_inputs(outcome: Outcome, rows: Floats) -> float:
    formats, used = outcome.quantised.inputs, outcome.quantised.live()[0]
    return sum(formats[i].count_clipped(rows[:, i]) for i in used) / (len(rows) * len(used) or 1)


def _everything(wiring: Wiring) -> list[Value]:
    return [value for pair in zip(wiring.totals, wiring.codes, strict=True) for side in pair for value in side.values()]


def _layers(
    outcome: Outcome, rows: Floats, circuit: Circuit | None, watched: Circuit, wiring: Wiring
) -> list[dict[str, Any]]:
    quantised, student, live = outcome.quantised, outcome.student, outcome.quantised.live()
    columns = iter(TableRunner(watched, quantised.inputs).codes(rows).T)
    floats = student.run(Examples(rows, np.zeros((len(rows), len(student.biases[-1]))), np.zeros(len(rows)))).signals[
        1:
    ]
    costs, described = _luts_by_layer(circuit, outcome) if circuit else None, []
    for number, (layer, neurons) in enumerate(zip(quantised.layers, live[1:], strict=True)):
        totals, codes = ([next(columns) for _ in neurons] for _ in range(2))
        stages, weights = [layer.stages[j] for j in neurons], abs(layer.weights[:, neurons])
        wanted = floats[min(number, len(floats) - 1)][:, neurons]
        values = np.array(
            [code * stage.scale + stage.offset for code, stage in zip(codes, stages, strict=True)], np.float64
        )
        errors = values.reshape(-1, len(rows)).T - wanted
        if number == len(quantised.layers) - 1 and quantised.output == "class" and len(neurons) > 1:
            errors, wanted = (
                part - part.mean(axis=1, keepdims=True) for part in (errors, wanted)
            )  # only differences count
        described.append(
            {
                "neurons": len(neurons),
                "weights": int(np.count_nonzero(weights)),
                "digits": int(layer.digits()[:, neurons].sum()),
                "weight_bits": int(weights.max(initial=0)).bit_length() + 1,
                "sum_bits": [value.range.width for value in wiring.totals[number].values()],
                "signal_bits": [value.range.width for value in wiring.codes[number].values()],
                "signal_steps": [float(stage.scale) for stage in stages],
                "relative_error": None
                if outcome.method == "trained" or not neurons
                else float(np.sqrt(np.square(errors).mean() / (wanted.var(axis=0).mean() or 1))),
                "saturated": float(np.mean([s.saturates(t).mean() for s, t in zip(stages, totals, strict=True)] or 0)),
                "estimated_luts": None if costs is None else round(costs.get(number, 0.0)),
            }
        )
    return described


def _luts_by_layer(circuit: Circuit, outcome: Outcome) -> dict[int, float]:
    """Each node counts for the first layer whose named wire follows it."""
    costs, layer = dict[int, float](), len(outcome.quantised.layers) - 1
    for node, luts in reversed(node_luts(circuit, outcome.cores.strategy.fabric)):
        if named := re.match(r"layer(\d+)_(sum|neuron)", node.name):
            layer = int(named[1])
        costs[layer] = costs.get(layer, 0.0) + luts
    return costs
