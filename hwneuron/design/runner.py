"""Fast, bit-exact emulation of a core with one input and one output."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hwneuron.circuit import Circuit, evaluate
from hwneuron.fixed import Floats, Integers, Overflow, Rounding
from hwneuron.fixed.reals import real_array
from hwneuron.hdl import Interface

# A circuit with an input this narrow collapses to one table, which is quicker to read than to run.
_TABLE_BITS = 16
_BLOCK = 1 << 15


class Runner:
    def __init__(self, circuit: Circuit, interface: Interface) -> None:
        self._circuit, self._latency = circuit, interface.latency
        (self._input,), (self._output,) = interface.inputs, interface.outputs
        self._tabled = self._input.format.width <= _TABLE_BITS

    def codes(self, inputs: ArrayLike) -> Integers:
        codes = self._input.format.check_codes(inputs)
        flat = codes.reshape(-1)
        if not self._tabled:
            return self._evaluate(flat).reshape(codes.shape)
        result = np.empty(flat.shape, self._code_table.dtype)
        for start in range(0, flat.size, _BLOCK):
            part = slice(start, start + _BLOCK)
            self._code_table.take(flat[part] - self._input.format.codes.lo, out=result[part], mode="clip")
        return result.reshape(codes.shape)

    def reals(self, inputs: ArrayLike, rounding: Rounding, overflow: Overflow) -> Floats:
        values = real_array(inputs)
        flat = values.reshape(-1)
        result = np.empty(flat.shape)
        for start in range(0, flat.size, _BLOCK):
            part = slice(start, start + _BLOCK)
            codes = self._input.format.quantize(flat[part], rounding, overflow)
            if self._tabled:
                codes -= self._input.format.codes.lo
                self._real_table.take(codes, out=result[part], mode="clip")
            else:
                result[part] = self._output.format.to_real(self._evaluate(codes))
        return result.reshape(values.shape)

    def _evaluate(self, codes: Integers) -> Integers:
        if self._latency and codes.size:
            codes = np.pad(codes, (0, self._latency), mode="edge")
        outputs = evaluate(self._circuit, {self._input.name: codes})[self._output.name]
        return outputs[self._latency :].astype(self._output.format.codes.dtype, copy=False)

    @cached_property
    def _code_table(self) -> Integers:
        return self._evaluate(self._input.format.codes.values())

    @cached_property
    def _real_table(self) -> Floats:
        return self._output.format.to_real(self._code_table)
