// Module leaky_relu: y = x where x >= 0, else alpha x; alpha = 0.125
//   input x      s8f4, -8 to 7.9375 in steps of 0.0625
//   output y     s8f4, -8 to 7.9375 in steps of 0.0625
//   method       direct: 2 straight pieces
//   latency      combinational
//   worst error  0.054688 (0.875 steps), checked on every input
//
// Generated with MyHDL by:
//   hwneuron build leaky_relu --set alpha=0.125 --in s8f4 --out s8f4

// Some bits go unread, a port may be named as a C++ keyword is, and there is no delay that would need a timescale.
/* verilator lint_save */
/* verilator lint_off UNUSED */
/* verilator lint_off SYMRSVDWORD */
/* verilator lint_off TIMESCALEMOD */

module leaky_relu (
    input wire signed [7:0] x,
    output wire signed [7:0] y
);

// After the declarations, the statements run from the outputs back to the inputs.
wire [0:0] negative;
wire signed [4:0] term;
wire signed [7:0] result;

assign y = result;
assign result = negative ? {{3{term[4]}}, term} : x;
assign term = x[7:3];
assign negative = x[7];

endmodule

/* verilator lint_restore */
