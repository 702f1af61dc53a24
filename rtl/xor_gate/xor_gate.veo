// How to instantiate xor_gate: copy the instance into your design. This file also compiles as it is.

module xor_gate_example (
    input wire [0:0] x0,  // u1f0
    input wire [0:0] x1,  // u1f0
    output wire [0:0] y  // u1f0
);

xor_gate xor_gate_core (
    .x0(x0),
    .x1(x1),
    .y(y)
);

endmodule
