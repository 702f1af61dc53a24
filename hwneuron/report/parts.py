"""The parts of a design's error: their definitions, and their figures as the page gives them."""

from collections.abc import Mapping

from hwneuron.report.page import Share, Split
from hwneuron.report.summary import ROW_KINDS, Summary, counted

_FUNCTION = {
    "input_rounding": "f(q) \u2212 f(x): what the input format costs, whatever the core.",
    "approximation": "y \u2212 round(f(q)): what the core adds to a correctly rounded table.",
    "output_rounding": "round(f(q)) \u2212 f(q): what the output format costs, whatever the core.",
    "total": "y \u2212 f(x): the sum of the three. The limit leaves out input rounding.",
}
_SCORES = {
    "input_rounding": "F(q) \u2212 F(x): the float model on rounded and saturated inputs.",
    "rest_of_the_network": "y \u2212 round(F(q)): weights, signals, activation cores, and any pruning or retraining.",
    "output_rounding": "round(F(q)) \u2212 F(q): what the outputs' formats cost, whatever the network.",
    "total": "y \u2212 F(x): the sum of the three, over every output of every row.",
}
_CLASS = {
    "input_rounding": "F(q) differs from F(x): the float model on rounded and saturated inputs.",
    "rest_of_the_network": "y differs from F(q): weights, signals and activation cores, and any pruning or retraining.",
    "output_rounding": "None: the index of a class is exact.",
    "total": "y differs from F(x). One change can undo another, so this may be less than their sum.",
}
_STOCHASTIC = {
    "level_rounding": "p(q) \u2212 p(x), for levels x within half a step of q: what the input formats cost.",
    "core_error": "The hardware's long-run mean less p(q). It stays however long the stream is.",
    "sampling_noise": "The standard error of a mean of N independent slots, \u221a(p(1 \u2212 p)/N). It falls as the "
    "stream grows. Sobol pulses have less, and correlated ones more.",
    "measured": "The mean that the emulator gave, less p(q): core error and sampling noise together.",
}


def function_split(summary: Summary) -> Split:
    parts = summary["error_parts"]
    span = f"from {parts['from']:.6g} to {parts['to']:.6g}"
    codes = f"{'all' if parts['exhaustive'] else 'a sample of'} {parts['codes']:,} codes {span}"
    between = " Between its stored samples, a Python function is taken to be straight." * parts["interpolated"]
    return _split(
        "A real input x is rounded to the code q, and the core gives y. f is the function, clipped to the output's "
        f"range. In output steps, on {codes}, with {parts['points']} values of x across each.{between}",
        parts,
        _FUNCTION,
    )


def network_split(summary: Summary) -> Split:
    if not (parts := summary["error_parts"]):
        return Split("This folder does not hold the parts of its error, which take rows to measure. Build it again.")
    rows, classes = f"{parts['rows']:,} {ROW_KINDS[parts['kind']]}", summary["output"] == "class"
    unit = "The share of rows that change class" if classes else "In the outputs' own units"
    flips = " Rows on which a step flips count here too." * bool(summary["judged"][0].get("flips"))
    return _split(
        f"A row x is rounded to the input formats as q, and the hardware gives y. F is the float model. {unit}, "
        f"on {rows}. The parts can offset each other.{flips}",
        parts,
        _CLASS if classes else _SCORES,
    )


def stochastic_split(summary: Summary) -> Split | None:
    parts, measured = summary["error_parts"], summary["measured"]
    if "sweeps" in measured:
        return Split(
            "For a network of p-bits, what is measured holds both the error of its cores and sampling noise. "
            "One run cannot tell them apart."
        )
    if not parts:
        return None
    inferred = " With no bound known, the core's part is what the noise leaves unexplained."
    return _split(
        "A level x is rounded to the code q, and p is the float model's firing probability, or its mean output. On "
        f"{measured['levels']} levels of N = {measured['slots']:,} slots"
        f"{', for the first output' * (len(summary['outputs']) > 1)}.{inferred * parts['core_error']['estimate']}",
        parts,
        _STOCHASTIC,
    )


def _split(introduction: str, parts: Summary, definitions: Mapping[str, str]) -> Split:
    sizes = {
        key: next(parts[key][name] for name in ("share", "rms", "bound") if name in parts[key]) for key in definitions
    }
    largest = max(sizes.values()) or 1
    shares = [
        Share(
            key.replace("_", " ").capitalize(), text, _figures(parts[key]), parts[key]["estimate"], sizes[key] / largest
        )
        for key, text in definitions.items()
    ]
    bars = " The bars compare RMS errors" + ", and the bound" * any("bound" in parts[key] for key in definitions)
    return Split(introduction + f"{bars}." * any("rms" in parts[key] for key in definitions), shares)


def _figures(part: Summary) -> str:
    if "share" in part:
        return f"{part['share']:.2%} ({counted(part['changed'], 'row')})"
    names = {"rms": "RMS", "worst": "worst", "bound": "for every input, at most"}
    return ", ".join(f"{label} {part[key]:.4g}" for key, label in names.items() if key in part)
