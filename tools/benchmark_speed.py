"""Emulation speed on 10 million values, beside APyTypes in the same run, on one thread."""

import timeit

import apytypes
import numpy as np

import hwneuron as hw

VALUES, REPEATS = 10**7, 9


def compare(source: str, result: str) -> None:
    design = hw.build("sigmoid", source, result, sim=None)
    x = np.random.default_rng(0).uniform(-9, 9, VALUES)
    bits_in, bits_out = design.input, design.output
    # APyTypes has no sigmoid, so it gets the core's outputs as a table, indexed by bit pattern.
    outputs = np.roll(design.run(bits_in.to_real(bits_in.codes.values())), bits_in.codes.lo)

    def exact_peer() -> np.ndarray:
        # from_float alone wraps, and rounds ties away: the same rounding and saturation need a cast.
        wide = apytypes.APyFixedArray.from_float(x, int_bits=6, frac_bits=56)
        narrow = wide.cast(
            bits=bits_in.width,
            frac_bits=bits_in.frac,
            quantization=apytypes.QuantizationMode.TIES_EVEN,
            overflow=apytypes.OverflowMode.SAT,
        )
        return outputs.take(narrow.to_bits(numpy=True))

    def quick_peer() -> np.ndarray:
        inside = x.clip(bits_in.min, bits_in.max)
        narrow = apytypes.APyFixedArray.from_float(inside, bits=bits_in.width, frac_bits=bits_in.frac)
        return outputs.take(narrow.to_bits(numpy=True))

    codes = bits_in.quantize(x)
    jobs = {
        "hwneuron run": lambda: design.run(x),
        "APyTypes, cast": exact_peer,
        "APyTypes, clip first": quick_peer,
    }
    expected = design.run(x)
    if not all(np.array_equal(job(), expected) for job in jobs.values()):
        raise SystemExit("the emulators disagree")
    jobs["hwneuron run_codes"] = lambda: design.run_codes(codes)
    seconds = {label: min(timeit.repeat(job, number=1, repeat=REPEATS)) for label, job in jobs.items()}
    print(f"sigmoid {bits_in} to {bits_out}")
    for label, taken in seconds.items():
        print(f"  {label:<22}{taken * 1000:7.1f} ms {taken / seconds['hwneuron run']:6.1f}x")


if __name__ == "__main__":
    apytypes.reset_thread_pool(1)
    compare("s12f8", "u12f12")
    compare("s16f12", "u16f16")
