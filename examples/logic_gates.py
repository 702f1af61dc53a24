"""McCulloch-Pitts neurons as logic gates, and the XOR that takes two layers of them."""

import hwneuron as hw

AND, OR, NAND = (hw.Neuron(weights, bias, "step") for weights, bias in (([1, 1], -2), ([1, 1], -1), ([-1, -1], 1)))
GATES = {"and": AND, "or": OR, "nand": NAND, "xor": hw.Network([[OR, NAND], AND])}

for name, gate in GATES.items():
    design = hw.build(gate, input="u1f0", name=f"{name}_gate", effort="low")
    print(f"{name:<5}", design.run_codes([[0, 0], [0, 1], [1, 0], [1, 1]]))
