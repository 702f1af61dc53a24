// How to instantiate tanh_pipelined: copy the instance into your design. This file also compiles as it is.

module tanh_pipelined_example (
    input wire clk,  // rising edge
    input wire rst,  // synchronous, active high
    input wire signed [9:0] x,  // s10f7
    output wire signed [9:0] y  // s10f9
);

tanh_pipelined tanh_pipelined_core (
    .clk(clk),
    .rst(rst),
    .x(x),
    .y(y)
);

endmodule
