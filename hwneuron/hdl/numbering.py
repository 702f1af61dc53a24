"""Numbering the instances of a module within one MyHDL design, so that each gets random numbers of its own.

Instances belong to one design if they are made under the same top block, or share a clock. A top block that is called
again on the very same signals is the same design again. So one that is elaborated twice, to simulate it and to convert
it, gets the same numbers both times.
"""

import sys
import traceback
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from myhdl._block import _Block

from hwneuron.arguments import whole
from hwneuron.hdl.sized import Wire

_BY_TOP: WeakKeyDictionary[_Block, set[tuple[str, int]]] = WeakKeyDictionary()
# A signal has no hash and takes no weak reference. It is kept, so that its id is never that of another.
_BY_CLOCK: dict[int, tuple[Wire, dict[tuple[str, int], object]]] = {}


def claim_number(module: str, clock: Wire, asked: int | None) -> int:
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    *_, top = (frame.f_locals["self"] for frame in frames if frame.f_code is _Block.__init__.__code__)
    own, owners = _BY_TOP.setdefault(top, set()), _BY_CLOCK.setdefault(id(clock), (clock, {}))[1]
    keys = ((module, number) for number in count())
    free = (key[1] for key in keys if key not in own and _same_call(owners.get(key, top), top))
    number = next(free) if asked is None else whole("an instance's number", asked, 0)
    own.add((module, number))
    owners[module, number] = top
    return number


def _same_call(first: Any, second: Any) -> bool:
    def arguments(call: Any) -> list[int]:
        return [id(value) for value in (*call.args, *call.kwargs.values())]

    return first.func is second.func and arguments(first) == arguments(second)
