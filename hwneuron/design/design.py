"""A design: a function, the circuit that approximates it, its HDL, and what is known about them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from hwneuron import eda, report
from hwneuron.activations import Activation
from hwneuron.approx import Accuracy, Problem
from hwneuron.circuit import Circuit, circuit_to_json, estimate_luts
from hwneuron.circuit.fabric import FABRICS
from hwneuron.design.folder import check_not_a_design_file, sha256, write_folder
from hwneuron.design.manifest import FORMAT_VERSION, MANIFEST, Manifest, Port, Source
from hwneuron.design.runner import Runner
from hwneuron.design.source import source_files
from hwneuron.design.trace import trace
from hwneuron.design.verification import STORED_VECTORS, Verification, fingerprint, make_vectors, vector_count
from hwneuron.eda.devices import Device, choose_device
from hwneuron.eda.synthesis import Synthesis, synthesise
from hwneuron.fixed import Floats, Format, Integers, Overflow, Rounding
from hwneuron.hdl import Interface, Vectors
from hwneuron.hdl.testbench import testbench_files, vectors_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathLike = str | os.PathLike[str]
CIRCUIT, SUMMARY, PLOT = "circuit.json", "report.txt", "report.png"


@dataclass(frozen=True, repr=False)
class Design:
    """Made by `build` or `load`."""

    function: Activation
    interface: Interface
    circuit: Circuit
    method: str
    details: str
    accuracy: Accuracy
    device: Device
    command: str
    sources: Mapping[str, str] = field(default_factory=dict)  # the Verilog, by file name
    verifications: tuple[Verification, ...] = ()
    placed: Synthesis | None = None  # the place and route that confirmed --fmax

    @property
    def name(self) -> str:
        return self.interface.top

    @property
    def input(self) -> Format:
        return self.interface.inputs[0].format

    @property
    def output(self) -> Format:
        return self.interface.outputs[0].format

    @property
    def latency(self) -> int:
        return self.interface.latency

    @property
    def verilog(self) -> str:
        return "\n".join(self.sources.values())

    def run(
        self,
        x: ArrayLike,
        rounding: Rounding | str = Rounding.TIES_EVEN,
        overflow: Overflow | str = Overflow.SATURATE,
    ) -> Floats:
        """What the hardware gives for real values of any shape. The modes say how they become codes."""
        return self._runner.reals(x, Rounding(rounding), Overflow(overflow))[()]

    def run_codes(self, codes: ArrayLike) -> Integers:
        """What the hardware gives for integer codes of any shape."""
        return self._runner.codes(codes)[()]

    def reference(self, x: ArrayLike) -> Floats:
        """The float function, with nothing quantised or clipped."""
        return self.function(x)

    @property
    def block(self) -> Callable[..., Any]:
        """Makes instances for a MyHDL design. Pass a signal for each port: `design.block(x=a, y=b)`."""
        from hwneuron.hdl.instance import core

        # MyHDL insists that a block's direct caller is a block, and a partial adds no frame.
        return partial(core, self.circuit, self.interface)

    def verify(self, sim: str = "builtin", *, vectors: int | None = None, vcd: PathLike | None = None) -> Verification:
        """Co-simulate the Verilog against the emulator. Raises VerificationError unless every bit matches."""
        simulator, codes = eda.simulator(sim), self.input.codes
        count = vector_count(codes, simulator, vectors, waves=vcd is not None)
        if vcd is not None:
            check_not_a_design_file(Path(vcd))
        module = eda.Module(self.interface, self.sources, self.circuit)
        eda.cosimulate(simulator.name, module, self._vectors(count), None if vcd is None else Path(vcd))
        return Verification(
            simulator.name, count, count == codes.size, simulator.reads_verilog, fingerprint(self.sources)
        )

    def synth(self, target: str | None = None, device: str | None = None, *, timing: bool = True) -> Synthesis:
        """Synthesise the Verilog, for the part that it was built for unless another is given.

        With `timing`, nextpnr also places and routes it, on the targets that have it.
        """
        part = choose_device(target, device, self.device)
        return synthesise(self.sources, self.interface, part, timing)

    def summary(self) -> dict[str, Any]:
        """Every figure of the report, as plain data."""
        return {
            "top": self.name,
            "function": self.function.name,
            "definition": self.function.definition,
            "parameters": dict(self.function.parameters),
            "input": report.describe_format(self.input),
            "output": report.describe_format(self.output),
            "method": self.method,
            "details": self.details,
            "estimated_luts": self._estimated_luts,
            "target": self.device.target,
            "device": self.device.name,
            "latency": self.latency,
            "placed": self.placed and asdict(self.placed),
            "error": report.describe_error(self.accuracy, self.input, self.output),
            "verifications": [asdict(record) for record in self.verifications],
            "command": self.command,
        }

    def plot(self) -> "Figure":
        """The curve and the error, as a Matplotlib figure."""
        from hwneuron.report.plot import error_figure

        return error_figure(self.summary(), trace(self._problem, self.accuracy, self._runner))

    def save(self, folder: PathLike) -> Path:
        """Write the design folder. An earlier design there is replaced whole, or not at all."""
        from hwneuron.report.plot import error_png

        vectors, interface = self._vectors(STORED_VECTORS), self.interface
        texts = {
            **self.sources,
            **testbench_files(interface, vectors.count),
            vectors_file(interface): "".join(vectors.text(interface)),
            CIRCUIT: circuit_to_json(self.circuit),
            SUMMARY: f"{self}\n",
        }
        files = {name: text.encode(errors="surrogateescape") for name, text in texts.items()}
        files |= source_files(self.function, self.input, self.accuracy)
        files[PLOT] = error_png(self.summary(), trace(self._problem, self.accuracy, self._runner))
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            top=self.name,
            verilog=list(self.sources),
            interface="wires",
            clock=interface.clock,
            reset=interface.reset,
            latency=interface.latency,
            interval=1,
            inputs=[Port.of(port) for port in interface.inputs],
            outputs=[Port.of(port) for port in interface.outputs],
            source=Source(self.function.kind, self.function.name, dict(self.function.parameters)),
            command=self.command,
            method=self.method,
            details=self.details,
            device=self.device.name,
            placed=self.placed,
            error_steps=self.accuracy,
            verifications=list(self.verifications),
            files={name: sha256(content) for name, content in files.items()},
        )
        write_folder(Path(folder), files | {MANIFEST: manifest.to_json().encode()})
        return Path(folder)

    def __str__(self) -> str:
        return report.summary_text(self.summary())

    def __repr__(self) -> str:
        return f"<Design {self.name}: {self.input} to {self.output} by {self.method}>"

    def _vectors(self, count: int) -> Vectors:
        return make_vectors(self.circuit, self.interface, self.accuracy.edges, count)

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self.circuit, self.interface)

    @cached_property
    def _problem(self) -> Problem:
        return Problem(self.function.shape, self.input, self.output)

    @cached_property
    def _estimated_luts(self) -> int:
        return round(estimate_luts(self.circuit, FABRICS[self.device.target]))
