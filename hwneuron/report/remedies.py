"""The options of `build` that would make a design fit."""

from collections.abc import Collection

from hwneuron.report.summary import Summary

_LOGIC = {"luts", "logic_cells", "flip_flops"}


def remedies(summary: Summary, short: Collection[str], dsps: int) -> list[str]:
    """`short` names the resources, and `dsps` is how many the part has."""
    network, shared = "model" in summary, summary.get("shared")
    logic, found = not _LOGIC.isdisjoint(short), []
    if "pins" in short and "unit" not in summary and not summary.get("stochastic"):
        found.append("a narrower --axis-width" if summary["stream"] else "--axis-width 8, for a stream of bytes")
    if "flip_flops" in short and summary["latency"] > 1 and not shared:
        found.append("fewer --stages")
    if "dsps" in short and shared:
        found += [f"--dsp {dsps}", "a longer --interval"]
    if logic and shared:
        found += ["a longer --interval"] if shared["multipliers"] > 1 else []
        found += [f"--dsp {dsps}"] if shared["dsps"] < min(dsps, shared["multipliers"]) else []
    elif logic and network and not summary["stochastic"]:
        found.append("--interval N, which shares multipliers over N clocks")

    if network:
        if logic or "brams" in short:
            found.append("a lower --agreement" if summary["output"] == "class" else "a larger --max-error")
            found.append("narrower formats (--weight-bits, --signal-bits)")
    elif "unit" in summary:
        found += ["fewer --channels"] if len(summary["outputs"]) > 1 else []
        found.append("narrower formats (--in, --out)")
    else:
        found += ["--method auto"] if summary["method"] == "table" and "pins" not in short else []
        found += ["a larger --max-error"] if logic or "brams" in short else []
        found.append("narrower formats (--in, --out)")
    return list(dict.fromkeys(found))
