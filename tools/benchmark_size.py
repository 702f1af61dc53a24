"""Our cores beside a plain table and PLAN, on an iCE40 HX8K.

Each is built by the command line in a process of its own, which gives its time and memory. Name
parts to run only those: benchmark_size.py table default high clocked plan others
"""

import json
import sys
import tempfile

from processes import python

import hwneuron as hw

WIDTHS = (8, 12, 16)
OTHERS = [
    ("gelu", "s12f8"),
    ("softplus", "s12f8"),
    ("gaussian_cdf", "s12f9"),
    ("sigmoid(x, theta=1.3, rho=0.7)", "s12f8"),
    ("x*sigmoid(1.702*x)", "s12f8"),
    ("exp(-x^2)", "s12f9"),
    ("sin(x)", "s12f9"),
    ("atan(x)", "s12f8"),
    ("log(1+x)", "u12f8"),
    ("1/(1+x)", "u12f9"),
]
# A larger core cannot be placed on the HX8K.
MOST_PLACED_LUTS = 7000


def row(source: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        printed, seconds, megabytes = python("-m", "hwneuron", "build", source, *options, "-o", folder, "--json")
        summary = json.loads(printed)
        result = hw.load(folder).synth(timing=summary["estimated_luts"] < MOST_PLACED_LUTS)
    cells = [
        f"{source} {summary['input']['format']} → {summary['output']['format']}",
        " ".join(options[4 if "--out" in options else 2 :]) or "default",
        result.luts,
        result.logic_cells or "",
        f"{result.fmax_mhz:.0f}" if result.fmax_mhz else "",
        summary["latency"],
        f"{summary['error']['steps']['worst']:.4f}",
        f"{seconds:.1f}",
        megabytes,
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def both(width: int, *options: str) -> None:
    row("sigmoid", "--in", f"s{width}f{width - 4}", "--out", f"u{width}f{width}", *options)
    row("tanh", "--in", f"s{width}f{width - 3}", "--out", f"s{width}f{width - 1}", *options)


def main(parts: list[str]) -> None:
    print("| core | options | LUT4s | logic cells | MHz | latency | worst error, steps | build, s | MB |")
    print("| --- " * 9 + "|")
    for part, options in {
        "table": ["--method", "table"],
        "default": [],
        "high": ["--effort", "high"],
        "clocked": ["--fmax", "150"],
    }.items():
        for width in WIDTHS if part in parts else ():
            both(width, *options)
    if "plan" in parts:
        both(12, "--method", "plan")
        both(12, "--max-error", "0.01895", "--effort", "high")
        # Stretching the sigmoid to tanh's range doubles PLAN's error.
        row("tanh", "--in", "s12f9", "--out", "s12f11", "--max-error", "0.0379", "--effort", "high")
    for source, number in OTHERS if "others" in parts else ():
        row(source, "--in", number, "--method", "table")
        row(source, "--in", number)


if __name__ == "__main__":
    main(sys.argv[1:] or ["table", "default", "high", "clocked", "plan", "others"])
