// How to instantiate sigmoid: copy the instance into your design. This file also compiles as it is.

module sigmoid_example (
    input wire signed [11:0] x,  // s12f8
    output wire [11:0] y  // u12f12
);

sigmoid sigmoid_core (
    .x(x),
    .y(y)
);

endmodule
