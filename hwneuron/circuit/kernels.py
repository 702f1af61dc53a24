"""The compiled loops that feedback needs. Loading Numba takes a moment, so they are imported on first use."""

import numba
import numpy as np

from hwneuron.circuit.tape import Array, Code

SLICE_BITS = 11


@numba.njit(cache=True, nogil=True)
def play(program: Array, memory: Array, results: Array, inputs: Array, states: Array) -> None:
    """Run a tape for each column of `inputs`, and write the state that each clock began with."""
    taken, following = len(inputs), np.empty(len(states), np.int64)
    for clock in range(states.shape[1]):
        for i in range(taken):
            memory[i] = inputs[i, clock]
        for i in range(len(states)):
            states[i, clock] = memory[taken + i]
        for line in range(len(program)):
            code, a, b = np.int64(program[line, 0]), memory[program[line, 1]], memory[program[line, 2]]
            if code == Code.add.value:
                a += b
            elif code == Code.subtract.value:
                a -= b
            elif code == Code.multiply.value:
                a *= b
            elif code == Code.bitwise_and.value:
                a &= b
            elif code == Code.bitwise_or.value:
                a |= b
            elif code == Code.bitwise_xor.value:
                a ^= b
            elif code == Code.left_shift.value:
                a = a << b if b < 64 else 0
            elif code == Code.right_shift.value:
                a >>= min(b, 63)
            elif code == Code.unsigned_right_shift.value:
                a = np.int64(np.uint64(a) >> np.uint64(b)) if b < 64 else 0
            elif code == Code.less.value:
                a = np.int64(a < b)
            elif code == Code.unsigned_less.value:
                a = np.int64(np.uint64(a) < np.uint64(b))
            elif code == Code.equal.value:
                a = np.int64(a == b)
            elif code == Code.where.value:
                a = b if a else memory[program[line, 3]]
            else:  # the index is kept within its table, whatever a damaged circuit claims
                a = memory[b + min(max(a, 0), memory[program[line, 3]])]
            memory[program[line, 4]] = a
        for i in range(len(states)):
            following[i] = memory[results[i]]
        for i in range(len(states)):
            memory[taken + i] = following[i]


@numba.njit(cache=True, nogil=True)
def leap(tables: Array, earlier: Array, later: Array) -> None:
    """Put each earlier word through a matrix's slice tables. `later` may be the same array, further on."""
    mask, bits = np.uint64((1 << SLICE_BITS) - 1), np.uint64(SLICE_BITS)
    if len(tables) == 3:  # the usual generator, spelled out
        for i in range(len(later)):
            word = np.uint64(earlier[i])
            later[i] = tables[0, word & mask] ^ tables[1, word >> bits & mask] ^ tables[2, word >> (bits + bits)]
        return
    for i in range(len(later)):
        word, result = np.uint64(earlier[i]), np.uint64(0)
        for part in range(len(tables)):
            result ^= tables[part, word & mask]
            word >>= bits
        later[i] = result
