// How to instantiate leaky_relu: copy the instance into your design. This file also compiles as it is.

module leaky_relu_example (
    input wire signed [7:0] x,  // s8f4
    output wire signed [7:0] y  // s8f4
);

leaky_relu leaky_relu_core (
    .x(x),
    .y(y)
);

endmodule
