"""From a source to a verified design."""

import operator
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from hwneuron.activations import ACTIVATIONS, Activation, activation, from_callable
from hwneuron.activations.expression import FUNCTIONS
from hwneuron.approx import METHODS, approximate
from hwneuron.approx.candidate import INPUT, OUTPUT
from hwneuron.approx.formats import pose
from hwneuron.approx.strategy import EFFORTS, Strategy
from hwneuron.circuit.fabric import FABRICS
from hwneuron.design import Design
from hwneuron.eda import SIMULATORS, simulator
from hwneuron.eda.devices import DEVICES, choose_device
from hwneuron.eda.synthesis import circuit_area
from hwneuron.errors import InputError, unknown_name
from hwneuron.fixed import Format
from hwneuron.hdl import Field, Interface
from hwneuron.hdl.names import Namespace
from hwneuron.timing import CLOCK, RESET, check_timing_request, with_timing

Source = str | Activation | Callable[..., Any]
T = TypeVar("T")


def build(
    source: Source,
    input: str | Format | None = None,  # noqa: A002
    output: str | Format | None = None,
    *,
    parameters: Mapping[str, float | str] | None = None,
    method: str = "auto",
    max_error: float | None = None,
    clip: bool = False,
    monotone: bool = False,
    effort: str = "normal",
    seed: int = 0,
    target: str | None = None,
    device: str | None = None,
    stages: int | None = None,
    fmax: float | None = None,
    name: str | None = None,
    sim: str | None = "builtin",
) -> Design:
    """Find the smallest circuit for a function, check its error, and co-simulate its Verilog.

    `source` is an activation's name, an expression in x, or a callable. The options are those of
    `hwneuron build`. `sim=None` leaves out the co-simulation.
    """
    function, method, effort = _function(source, parameters or {}), str(method).lower(), str(effort).lower()
    max_error, fmax = _number("max_error", max_error, float), _number("fmax", fmax, float)
    stages, seed = _number("stages", stages, operator.index), _number("seed", seed, operator.index) or 0
    checker, part = None if sim is None else simulator(sim), choose_device(target, device)
    check_timing_request(stages, fmax, part)
    if effort not in EFFORTS:
        raise unknown_name("effort", effort, EFFORTS)
    formats = [None if notation is None else Format.parse(notation) for notation in (input, output)]
    problem = pose(function.shape, formats[0], formats[1], bool(clip))

    top = module_name(function, name)
    interface = Interface(top, (Field(INPUT, problem.input),), (Field(OUTPUT, problem.output),))
    referee = partial(circuit_area, interface=interface, device=part)
    strategy = Strategy(FABRICS[part.target], EFFORTS[effort], seed, bool(stages or fmax), referee)
    found = approximate(problem, method, max_error, bool(monotone), strategy)

    options = {
        "in": problem.input,
        "out": problem.output,
        "method": method != "auto" and method,
        "max-error": max_error,
        "clip": bool(clip),
        "monotone": bool(monotone),
        "effort": effort != "normal" and effort,
        "seed": seed or None,
        "target": target and part.target,
        "device": device and part.name,
        "stages": stages,
        "fmax": fmax,
        "name": top != module_name(function) and top,
    }
    design = Design(
        function=function,
        interface=interface,
        circuit=found.candidate.circuit,
        method=found.candidate.method,
        details=found.candidate.details,
        accuracy=found.accuracy,
        device=part,
        command=_command(function, options),
    )
    design = with_timing(design, stages, fmax)
    return replace(design, verifications=(design.verify(checker.name),)) if checker else design


def module_name(function: Activation, name: str | None = None) -> str:
    """The name that a build gives its module: the one asked for, made valid in every HDL."""
    return Namespace([INPUT, OUTPUT, CLOCK, RESET]).claim(name or function.label)


def catalogue() -> dict[str, list[dict[str, Any]]]:
    """The activations with their parameters, the methods, simulators, devices and expression functions."""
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
        "devices": [{"name": name, "description": f"target {part.target}"} for name, part in DEVICES.items()],
        "functions": [{"name": name} for name in FUNCTIONS if name not in ACTIVATIONS],
    }


def _function(source: Source, parameters: Mapping[str, float | str]) -> Activation:
    if isinstance(source, Activation) and source.kind != "callable":
        return activation(source.name, **{**source.parameters, **parameters})
    if not callable(source):
        return activation(source, **parameters)
    if parameters:
        raise InputError("a callable has no parameters to set: bind them with functools.partial.")
    return source if isinstance(source, Activation) else from_callable(source)


def _number(option: str, value: Any, convert: Callable[[Any], T]) -> T | None:
    try:
        return None if value is None else convert(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{option} must be a {'' if convert is float else 'whole '}number, not {value!r}.") from None


def _command(function: Activation, options: Mapping[str, object]) -> str:
    """The command line that builds this design again. A callable shows as <name>."""
    source = f"<{function.name}>" if function.kind == "callable" else function.name
    words = ["hwneuron", "build", f"({source})" if source.startswith("-") else source]
    defaults = activation(function.name).parameters if function.kind == "activation" else {}
    for parameter, number in function.parameters.items():
        words += ["--set", f"{parameter}={number!r}"] * (number != defaults.get(parameter))
    for option, value in options.items():
        if value is not None and value is not False:
            words += [f"--{option}", str(value)][: 1 if value is True else 2]
    return shlex.join(words)
