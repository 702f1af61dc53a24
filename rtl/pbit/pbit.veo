// How to instantiate pbit: copy the instance into your design. This file also compiles as it is.

module pbit_example (
    input wire clk,  // rising edge
    input wire rst,  // synchronous, active high
    input wire signed [9:0] x,  // s10f6
    output wire [0:0] y  // u1f0
);

// Give each instance another STREAM: 0, 1, 2 and so on. Two with the same one draw the same random numbers.
pbit #(.STREAM(0)) pbit_core (
    .clk(clk),
    .rst(rst),
    .x(x),
    .y(y)
);

endmodule
