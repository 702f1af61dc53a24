"""Whether a design fits a part, and what to say if it does not."""

from collections.abc import Mapping, Sequence

from hwneuron.circuit.fabric import FABRICS
from hwneuron.eda.devices import DEVICES, Device
from hwneuron.errors import TargetError

RESOURCES = {
    "luts": "LUTs",
    "logic_cells": "logic cells",
    "flip_flops": "flip-flops",
    "brams": "block RAMs",
    "dsps": "DSP blocks",
    "pins": "pins",
}


def capacity(device: Device) -> dict[str, int]:
    logic = dict.fromkeys(("luts", "logic_cells", "flip_flops"), device.luts)
    return logic | {"brams": device.rams, "dsps": device.dsps, "pins": len(device.pins)}


class FitError(TargetError):
    """`needs` has all that is known of the design, by the keys of RESOURCES; `short` names what the part lacks."""

    def __init__(self, device: Device, needs: Mapping[str, int], context: str = "", remedies: Sequence[str] = ()):
        self.device, self.needs, self.context = device, needs, context
        self.short = short_of(device, needs)
        self.larger = _smallest_for(needs, device)
        lacks = "; it needs ".join(
            f"{needs[name]:,} {RESOURCES[name]}, and the part has {capacity(device)[name]:,}" for name in self.short
        )
        text = f"the design does not fit the {device.name}{context}: it needs {lacks}."
        if remedies:
            text += f" Build it with {', or '.join(remedies)}."
        if self.larger:
            family = f" ({self.larger.target}, whose counts differ)" * (self.larger.target != device.target)
            text += f" The smallest known part with enough is --device {self.larger.name}{family}."
        else:
            text += " No known part has enough."
        super().__init__(text)

    def advised(self, remedies: Sequence[str]) -> "FitError":
        return FitError(self.device, self.needs, self.context, remedies)

    def details(self) -> dict[str, object]:
        available = capacity(self.device)
        short = {name: {"needed": self.needs[name], "available": available[name]} for name in self.short}
        return {"device": self.device.name, "short": short, "smallest_device": self.larger and self.larger.name}


def check_fit(device: Device, needs: Mapping[str, int], context: str = "") -> None:
    if short_of(device, needs):
        raise FitError(device, needs, context)


def short_of(device: Device, needs: Mapping[str, float]) -> list[str]:
    """The keys of `needs` for which the part has too few."""
    return [name for name, most in capacity(device).items() if needs.get(name, 0) > most]


def _smallest_for(needs: Mapping[str, int], tried: Device) -> Device | None:
    def has_enough(part: Device) -> bool:
        rams = -(-needs.get("brams", 0) * FABRICS[tried.target].ram_bits // FABRICS[part.target].ram_bits)
        return not short_of(part, {**needs, "brams": rams})

    parts = (part for part in DEVICES.values() if part.luts and has_enough(part))
    return min(parts, key=lambda part: (part.target != tried.target, part.luts), default=None)
