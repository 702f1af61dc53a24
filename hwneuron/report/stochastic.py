"""The summary of a stochastic design, as text."""

from hwneuron.report.summary import Row, Summary, header, port_rows, settings, size, table, verified_rows


def summary_text(summary: Summary) -> str:
    rows = [*_facts(summary), ("size", size(summary)), *_measured(summary["measured"]), *verified_rows(summary)]
    return "\n".join(table(_title(summary), rows))


def header_lines(summary: Summary) -> list[str]:
    warning = ("instances", "two instances of this module give the same pulses: use --channels, or another --name")
    return header(_title(summary), [*_facts(summary), *[warning] * (summary["method"] != "logic")], summary)


def _title(summary: Summary) -> str:
    return f"{summary['top']}: {summary['definition']}{settings(summary)}"


def _facts(summary: Summary) -> list[Row]:
    latency, bound = summary["latency"], summary["error"]["bound"]
    rows = [*port_rows("input", summary["inputs"]), *port_rows("output", summary["outputs"])]
    rows += [("method", f"{summary['method']}: {summary['details']}")]
    rows += [("timing", f"one slot a clock, {f'{latency} clocks later' if latency else 'in the same clock'}")]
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
        chance = f"one standard error is {figures['slots'] ** -0.5:.2g}"
        rows.append(("correlation", f"at most {figures['worst_autocorrelation']:.2g} at lags 1 to 64; {chance}"))
    if "sweeps" in figures:
        found = f"mean energy {figures['mean_energy']:.4g}"
        if "kl_divergence" in figures:
            found += f", KL divergence from Boltzmann {figures['kl_divergence']:.2g}"
        rows.append(("measured", f"{found}, over {figures['sweeps']:,} sweeps at rho = {figures['rho']:g}"))
    return rows
