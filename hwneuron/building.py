"""From a source to a verified design."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hwneuron.activations import ACTIVATIONS, Activation, activation
from hwneuron.approx import METHODS, approximate
from hwneuron.approx.candidate import INPUT, OUTPUT
from hwneuron.approx.formats import pose
from hwneuron.design import Design
from hwneuron.eda import SIMULATORS, simulator
from hwneuron.fixed import Format
from hwneuron.hdl import Field, Interface
from hwneuron.hdl.names import Namespace
from hwneuron.report import header_lines


def build(
    source: str | Activation,
    input: str | Format | None = None,  # noqa: A002
    output: str | Format | None = None,
    *,
    parameters: Mapping[str, float | str] | None = None,
    method: str = "auto",
    max_error: float | None = None,
    clip: bool = False,
    name: str | None = None,
    sim: str | None = "builtin",
) -> Design:
    """Find the smallest circuit for an activation, check its error, and co-simulate its Verilog.

    `max_error` is absolute; by default the error is strictly under one output step. `clip` accepts a
    function that leaves the output's range. `sim=None` leaves out the co-simulation.
    """
    from hwneuron.hdl.verilog import to_verilog

    function, method = _function(source, parameters or {}), method.strip().lower()
    checker = None if sim is None else simulator(sim)
    formats = (None if notation is None else Format.parse(notation) for notation in (input, output))
    problem = pose(function.shape, next(formats), next(formats), clip)
    found = approximate(problem, method, max_error)

    top = module_name(function, name)
    command = ["hwneuron", "build", function.name, "--in", str(problem.input), "--out", str(problem.output)]
    defaults = activation(function.name).parameters
    for parameter, value in function.parameters.items():
        command += ["--set", f"{parameter}={value!r}"] * (value != defaults[parameter])
    command += ["--method", method] * (method != "auto") + ["--clip"] * clip
    command += ["--name", top] * (top != function.name)
    if max_error is not None:
        command += ["--max-error", repr(float(max_error))]

    design = Design(
        function=function,
        interface=Interface(top, (Field(INPUT, problem.input),), (Field(OUTPUT, problem.output),)),
        circuit=found.candidate.circuit,
        method=found.candidate.method,
        details=found.candidate.details,
        accuracy=found.accuracy,
        command=shlex.join(command),
    )
    text = to_verilog(design.circuit, design.interface, header_lines(design.summary()))
    design = replace(design, sources={f"{top}.v": text})
    return replace(design, verifications=(design.verify(checker.name),)) if checker else design


def module_name(source: str | Activation, name: str | None = None) -> str:
    """The name that a build gives its module: the one asked for, made valid in every HDL."""
    return Namespace([INPUT, OUTPUT]).claim(name or _function(source, {}).name)


def catalogue() -> dict[str, list[dict[str, Any]]]:
    """The activations with their parameters, the methods and the simulators."""
    return {
        "activations": [
            {
                "name": function.name,
                "definition": function.definition,
                "parameters": dict(function.parameters),
            }
            for function in map(activation, ACTIVATIONS)
        ],
        "methods": [{"name": name, "description": method.description} for name, method in METHODS.items()],
        "simulators": [{"name": name, "description": tool.description} for name, tool in SIMULATORS.items()],
    }


def _function(source: str | Activation, parameters: Mapping[str, float | str]) -> Activation:
    if isinstance(source, Activation):
        return activation(source.name, **{**source.parameters, **parameters})
    return activation(source, **parameters)
