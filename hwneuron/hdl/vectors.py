"""Test vectors: a code for every port on every clock, and the text file that holds them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hwneuron.circuit.ops import Wrap
from hwneuron.fixed import Integers, integer_array
from hwneuron.hdl.interface import Field, Interface

_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Vectors:
    """The codes to apply to the inputs, and those expected on the outputs, by port name."""

    codes: Mapping[str, Integers]

    @property
    def count(self) -> int:
        return len(next(iter(self.codes.values())))

    def text(self, interface: Interface) -> Iterator[str]:
        """The file in pieces: a line that declares the columns, then one row of hexadecimal a vector."""
        yield _declaration(interface) + "\n"
        row = " ".join(f"%0{-(-field.format.width // 4)}x" for field in interface.fields) + "\n"
        for start in range(0, self.count, _ROWS_AT_ONCE):
            columns = [
                self.codes[field.name][start : start + _ROWS_AT_ONCE].astype(object) % field.format.codes.size
                for field in interface.fields
            ]
            yield "".join(map(row.__mod__, zip(*columns, strict=True)))

    @staticmethod
    def from_text(text: str, interface: Interface) -> "Vectors":
        """Raises ValueError unless the text holds whole vectors for this interface."""
        first, _, rows = text.partition("\n")
        words, fields = rows.split(), interface.fields
        if first.strip() != _declaration(interface):
            raise ValueError(f"its first line must be {_declaration(interface)!r}")
        if not words or len(words) % len(fields):
            raise ValueError("it holds no vectors" if not words else "a vector is incomplete")
        return Vectors(
            {
                field.name: integer_array([code_of(word, field) for word in words[column :: len(fields)]])
                for column, field in enumerate(fields)
            }
        )


def code_of(hexadecimal: str, field: Field) -> int:
    return int(Wrap(field.format.width, field.format.signed, 0).apply(int(hexadecimal, 16)))


def _declaration(interface: Interface) -> str:
    return "// " + " ".join(f"{field.name}:{field.format}" for field in interface.fields)
