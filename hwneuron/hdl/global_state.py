"""Using MyHDL's converter and simulator, which keep global state."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from myhdl import Signal

from hwneuron.hdl.blocks import Wire
from hwneuron.hdl.interface import Interface
from hwneuron.hdl.lowering import signal

T = TypeVar("T")
_LOCK = threading.Lock()


def alone(job: Callable[[], T]) -> T:
    """Run one job at a time, on a fresh stack: MyHDL inspects the whole stack for every block."""
    with _LOCK, ThreadPoolExecutor(1) as thread:
        return thread.submit(job).result()


def port_signals(interface: Interface) -> dict[str, Wire]:
    ports = {name: Signal(False) for name in interface.controls}
    return ports | {field.name: signal(field.format.codes) for field in interface.fields}
