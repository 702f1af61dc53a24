"""Reading a design folder, and checking it as it stands on disk."""

from pathlib import Path

from hwneuron.circuit import circuit_from_json, evaluate
from hwneuron.circuit.ops import CircuitError
from hwneuron.design.design import CIRCUIT, Design, PathLike
from hwneuron.design.folder import holding, sha256
from hwneuron.design.manifest import read_manifest
from hwneuron.design.source import load_source
from hwneuron.design.verification import STORED_VECTORS, Verification, fingerprint
from hwneuron.eda.devices import DEVICES
from hwneuron.eda.mismatch import compare
from hwneuron.errors import InputError, VerificationError
from hwneuron.hdl import Vectors
from hwneuron.hdl.testbench import testbench_name, vectors_file


def load(folder: PathLike) -> Design:
    """Read a design folder, with its Verilog as it is on disk. No code from it runs."""
    folder = Path(folder)
    with holding(folder, "read"):
        manifest = read_manifest(folder)
        function = load_source(manifest.source, folder)
        stored = (folder / CIRCUIT).read_bytes()
        sources = {name: (folder / name).read_bytes().decode(errors="surrogateescape") for name in manifest.verilog}
    interface = manifest.module_interface()
    try:
        circuit = circuit_from_json(stored)
        interface.check(circuit)
    except CircuitError as error:
        raise InputError(f"{folder / CIRCUIT} is damaged: {error}. Build the design again.") from None
    # A record says nothing about text that has been edited since.
    name = manifest.verilog[0]
    unedited = manifest.files.get(name) == fingerprint({name: sources[name]})
    return Design(
        function=function,
        interface=interface,
        circuit=circuit,
        method=manifest.method,
        details=manifest.details,
        accuracy=manifest.error_steps,
        device=DEVICES[manifest.device],
        command=manifest.command,
        sources=sources,
        verifications=tuple(record for record in manifest.verifications if record.sha256 == fingerprint(sources)),
        placed=manifest.placed if unedited else None,
    )


def verify(
    folder: PathLike, sim: str = "builtin", *, vectors: int | None = None, vcd: PathLike | None = None
) -> Verification:
    """Co-simulate a folder's Verilog, and check that its stored testbench and vectors are sound."""
    design = load(folder)
    interface, path = design.interface, Path(folder, vectors_file(design.interface))
    try:
        stored = Vectors.from_text(path.read_text(encoding="ascii"), interface)
        outputs = evaluate(design.circuit, {port.name: stored.codes[port.name] for port in interface.inputs})
    except (OSError, ValueError) as error:
        raise VerificationError(f"the testbench cannot use {path}: {error}.") from None
    compare(str(path), interface, Vectors({**stored.codes, **outputs}), stored.codes)
    if stored.count != min(design.input.codes.size, STORED_VECTORS) + design.latency:
        raise VerificationError(f"{path} has lost or gained vectors: it holds {stored.count:,}.")
    bench = Path(folder, f"{testbench_name(interface)}.v")
    content = bench.read_bytes().replace(b"\r\n", b"\n") if bench.is_file() else b""
    if sha256(content) != read_manifest(Path(folder)).files.get(bench.name):
        raise VerificationError(
            f"{bench} is missing or edited, so it may no longer check anything. Build the design again, "
            "and keep your own testbench under another name."
        )
    return design.verify(sim, vectors=vectors, vcd=vcd)
