"""Matrices over GF(2), as one integer a column: column i is what bit i of a word contributes."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Matrix = tuple[int, ...]


def identity(width: int) -> Matrix:
    return tuple(1 << bit for bit in range(width))


def times(matrix: Matrix, word: int) -> int:
    result = 0
    for bit, column in enumerate(matrix):
        if word >> bit & 1:
            result ^= column
    return result


def product(second: Matrix, first: Matrix) -> Matrix:
    return tuple(times(second, column) for column in first)


@lru_cache(maxsize=1 << 12)
def _squared(matrix: Matrix) -> Matrix:
    return product(matrix, matrix)


def advance(matrix: Matrix, word: int, steps: int) -> int:
    """The word after the matrix has acted on it `steps` times."""
    for bit in range(steps.bit_length()):
        if steps >> bit & 1:
            word = times(matrix, word)
        matrix = _squared(matrix)
    return word


@lru_cache(maxsize=1 << 8)
def power(matrix: Matrix, steps: int) -> Matrix:
    return tuple(advance(matrix, column, steps) for column in identity(len(matrix)))


def inverse(matrix: Matrix) -> Matrix | None:
    """None for a matrix that loses information."""
    pairs = list(zip(matrix, identity(len(matrix)), strict=True))  # an image, and the word that gives it
    for bit in range(len(pairs)):
        pivot = next((i for i in range(bit, len(pairs)) if pairs[i][0] >> bit & 1), None)
        if pivot is None:
            return None
        pairs[bit], pairs[pivot] = pairs[pivot], pairs[bit]
        image, word = pairs[bit]
        pairs = [(a ^ image, b ^ word) if i != bit and a >> bit & 1 else (a, b) for i, (a, b) in enumerate(pairs)]
    return tuple(word for _, word in pairs)


def rows(matrix: Matrix) -> Matrix:
    """For each bit of the result, a mask of the bits that it sums."""
    height = max(matrix).bit_length()
    return tuple(sum((column >> row & 1) << bit for bit, column in enumerate(matrix)) for row in range(height))


def slice_tables(columns: Sequence[int], bits: int) -> NDArray[np.uint64]:
    """For each run of `bits` bits of a word, what every value of it contributes."""
    tables = np.zeros((-(-len(columns) // bits), 1 << bits), np.uint64)
    for index, column in enumerate(columns):
        table, filled = tables[index // bits], 1 << index % bits
        table[filled : 2 * filled] = table[:filled] ^ np.uint64(column)
    return tables
