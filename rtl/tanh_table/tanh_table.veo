// How to instantiate tanh_table: copy the instance into your design. This file also compiles as it is.

module tanh_table_example (
    input wire signed [7:0] x,  // s8f5
    output wire signed [7:0] y  // s8f7
);

tanh_table tanh_table_core (
    .x(x),
    .y(y)
);

endmodule
