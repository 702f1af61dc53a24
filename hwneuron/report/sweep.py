"""The words for a sweep."""

from collections.abc import Sequence
from typing import Any

from hwneuron.report.summary import Summary, counted, table

_MOST_NAMED = 3  # of the points that failed for one cause
_HEADINGS = {"input": "in", "output": "out"}


def varied(summary: Summary) -> list[str]:
    """The options that tell the points apart."""
    options = [point["options"] for point in summary["points"]]
    names = dict.fromkeys(name for own in sorted(options, key=len, reverse=True) for name in own)
    return [name for name in names if len({own.get(name) for own in options}) > 1]


def heading(option: str) -> str:
    return _HEADINGS.get(option, option).replace("_", "-")


def value_text(point: Summary, option: str) -> str:
    value = point["options"].get(option, "default")
    return f"{value:g}" if isinstance(value, float) else str(value)


def summary_text(summary: Summary) -> str:
    points, front = summary["points"], summary["front"]
    counts = [f"{len(front):,} on the Pareto front"]
    counts += [f"{summary['failed']:,} failed"] * bool(summary["failed"])
    counts += [f"{summary['reused']:,} from an earlier run"] * bool(summary["reused"])
    done = f"{len(points):,} of " * (len(points) < summary["planned"])
    title = f"{summary['source']}: {done}{counted(summary['planned'], 'point')}"
    rows = [("error", summary["definition"]), *[("costs", _costs(summary))] * bool(front)]
    lines = table(f"{title}; {', '.join(counts)}", rows)
    if front:
        lines += ["", *_front_lines(summary)]
    if summary["failed"]:
        lines += ["", *failure_lines(summary)]
    return "\n".join(lines)


def failure_lines(summary: Summary) -> list[str]:
    by_cause, options, lines = dict[str, list[str]](), varied(summary), list[str]()
    for point in summary["points"]:
        if point["failure"] is not None:
            words = (f"--{heading(name)} {value_text(point, name)}" for name in options if name in point["options"])
            by_cause.setdefault(point["failure"], []).append(" ".join(words) or "the defaults")
    for cause, names in by_cause.items():
        more = f"; and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
        lines += [f"  failed: {'; '.join(names[:_MOST_NAMED])}{more}", *(f"    {line}" for line in cause.splitlines())]
    return lines


def _costs(summary: Summary) -> str:
    if summary["estimated"]:
        return f"estimates (~) for the {summary['device']}; --synth measures them"
    guessed = any(point["fmax_estimated"] for point in summary["front"])
    return f"synthesised for the {summary['device']}" + "; a frequency with ~ is an estimate" * guessed


def _front_lines(summary: Summary) -> list[str]:
    front = summary["front"]

    def shown(key: str, form: str, estimated: str = "") -> list[str]:
        return ["" if p[key] is None else "~" * bool(p.get(estimated)) + format(p[key], form) for p in front]

    def any_above(key: str, usual: float) -> bool:
        return any(point[key] is not None and point[key] > usual for point in front)

    columns: list[tuple[str, Sequence[str], Any]] = [
        ("error", shown("error", ".3g"), True),
        ("RMS", shown("rms_error", ".3g"), any_above("rms_error", -1)),
        ("on labels", shown("score", ".4g"), any_above("score", -1)),
        ("LUTs", shown("luts", ",", "luts_estimated"), True),
        ("MHz", shown("fmax_mhz", ".0f", "fmax_estimated"), True),
        ("RAMs", shown("brams", ",", "luts_estimated"), any_above("brams", 0)),
        ("DSPs", shown("dsps", ",", "luts_estimated"), any_above("dsps", 0)),
        ("clocks", shown("interval", ","), any_above("interval", 1)),
    ]
    cells = [[title, *texts] for title, texts, wanted in columns if wanted]
    widths, commands = [max(map(len, column)) for column in cells], ["command", *(p["command"] for p in front)]
    return [
        "  ".join(["", *map(str.rjust, row, widths), command]) for *row, command in zip(*cells, commands, strict=True)
    ]
