// How to instantiate sigmoid_plan: copy the instance into your design. This file also compiles as it is.

module sigmoid_plan_example (
    input wire signed [7:0] x,  // s8f4
    output wire [7:0] y  // u8f8
);

sigmoid_plan sigmoid_plan_core (
    .x(x),
    .y(y)
);

endmodule
