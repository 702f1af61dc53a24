// How to instantiate pulse: copy the instance into your design. This file also compiles as it is.

module pulse_example (
    input wire clk,  // rising edge
    input wire rst,  // synchronous, active high
    input wire [16:0] x,  // u17f16
    output wire [0:0] y  // u1f0
);

// Give each instance another STREAM: 0, 1, 2 and so on. Two with the same one draw the same random numbers.
pulse #(.STREAM(0)) pulse_core (
    .clk(clk),
    .rst(rst),
    .x(x),
    .y(y)
);

endmodule
