"""Numbering the instances of a module within one MyHDL design, so that each gets random numbers of its own.

Instances belong to one design if they are made under the same top block, or share a clock. So a design that is
elaborated twice, to simulate it and to convert it, gets the same numbers both times.
"""

import sys
import traceback
from itertools import count
from weakref import WeakKeyDictionary

from myhdl._block import _Block

from hwneuron.hdl.blocks import Wire
from hwneuron.stochastic.arguments import whole

Taken = set[tuple[str, int]]  # a module's name, and an instance's number
_BY_TOP: WeakKeyDictionary[object, Taken] = WeakKeyDictionary()
# A signal has no hash and takes no weak reference. It is kept, so that its id is never that of another.
_BY_CLOCK: dict[int, tuple[Wire, Taken]] = {}


def claim_number(module: str, clock: Wire, asked: int | None) -> int:
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    *_, top = (frame.f_locals["self"] for frame in frames if frame.f_code is _Block.__init__.__code__)
    scopes = [_BY_TOP.setdefault(top, set()), _BY_CLOCK.setdefault(id(clock), (clock, set()))[1]]
    free = (number for number in count() if not any((module, number) in scope for scope in scopes))
    number = next(free) if asked is None else whole("an instance's number", asked, 0)
    for scope in scopes:
        scope.add((module, number))
    return number
