"""Build the 12-bit sigmoid, use it from Python, and write its design folder."""

import numpy as np

import hwneuron as hw

design = hw.build("sigmoid", input="s12f8", output="u12f12")
print(design)

x = np.array([-20, -1, 0, 0.5, 3])
for value, hardware, exact in zip(x, design.run(x), design.reference(x), strict=True):
    print(f"sigmoid({value:5}) = {exact:.6f}, and the core gives {hardware:.6f}")

print("wrote", design.save("rtl/sigmoid"))
