// How to instantiate gelu: copy the instance into your design. This file also compiles as it is.

module gelu_example (
    input wire signed [9:0] x,  // s10f6
    output wire signed [9:0] y  // s10f6
);

gelu gelu_core (
    .x(x),
    .y(y)
);

endmodule
