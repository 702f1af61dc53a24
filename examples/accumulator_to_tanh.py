"""Put tanh straight after a 32-bit accumulator. Too wide to try in full, its error is proved instead."""

import hwneuron as hw

design = hw.build("tanh", input="s32f16", output="s8f7")
error = design.summary()["error"]
print(design.details)
print(f"no input is off by more than {error['bound']:.6f}, and one output step is {design.output.step}")
print("codes:", design.run_codes([-(2**31), -65536, 0, 65536, 2**31 - 1]))
