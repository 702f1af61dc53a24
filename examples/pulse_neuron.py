"""A neuron on pulse streams: tanh(2 a b - c + 0.25), with a counter on its output."""

import hwneuron as hw
from hwneuron import stochastic as sc

a, b, c = (sc.pulse(name, input="s10f8", bipolar=True) for name in "abc")
fired = sc.neuron([a * b, c], weights=[2, -1], bias=0.25, activation="tanh", bits=10)
design = hw.build({"fired": fired, "rate": sc.estimator(fired, window=1024)}, name="pulse_neuron")
design.save("rtl/pulse_neuron")

levels = {"a": 0.5, "b": -0.75, "c": 0.25}
*_, last = design.stream(levels, 20_000)
rate = design.outputs["rate"].to_real(last[-1, 1])
print(f"the reference gives {design.expected(levels)[0]:.3f}, and the counter {fired.level(rate):.3f}")
