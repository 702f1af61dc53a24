// Module sigmoid_plan: y = 1 / (1 + exp(-(x - theta)/rho)); theta = 0; rho = 1
//   input x      s8f4, -8 to 7.9375 in steps of 0.0625
//   output y     u8f8, 0 to 0.99609375 in steps of 0.00390625
//   method       plan: 4 mirrored lines, by shifts and adds
//   latency      combinational
//   worst error  0.019637 (5.027 steps), checked on every input
//
// Generated with MyHDL by:
//   hwneuron build sigmoid --in s8f4 --out u8f8 --method plan --name sigmoid_plan

// Each wire is exactly as wide as its values need, so operands differ in width and some bits go unread.
/* verilator lint_save */
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSED */

`timescale 1ns/10ps

module sigmoid_plan (
    x,
    y
);

input signed [7:0] x;
output [7:0] y;
wire [7:0] y;

wire signed [3:0] x_high;
wire [0:0] below_79;
wire signed [6:0] term;
wire [8:0] sum;
wire [7:0] sum_wrap;
wire [7:0] result;
wire [0:0] below_38;
wire signed [8:0] term_1;
wire signed [9:0] sum_1;
wire [7:0] sum_wrap_1;
wire [7:0] result_1;
wire [0:0] below_16;
wire signed [9:0] term_2;
wire signed [10:0] sum_2;
wire [7:0] sum_wrap_2;
wire [7:0] result_2;
wire [0:0] near;
wire [3:0] x_wrap;
wire [0:0] less;
wire [0:0] negative;
wire [0:0] below_minus_15;
wire signed [9:0] sum_3;
wire [7:0] sum_wrap_3;
wire [7:0] result_3;
wire [0:0] below_minus_37;
wire signed [7:0] sum_4;
wire [7:0] sum_wrap_4;
wire [7:0] result_4;
wire [0:0] below_minus_79;
wire [7:0] result_5;

assign x_high = $signed(x >>> 4);
assign below_79 = (x < 79);
assign term = $signed(x >>> 1);
assign sum = (term + 216);
assign sum_wrap = sum[8-1:0];
assign result = below_79 ? sum_wrap : 255;
assign below_38 = (term < 19);
assign term_1 = (x << 1);
assign sum_1 = (160 + term_1);
assign sum_wrap_1 = sum_1[8-1:0];
assign result_1 = below_38 ? sum_wrap_1 : result;
assign below_16 = (x_high < 1);
assign term_2 = (x << 2);
assign sum_2 = (128 + term_2);
assign sum_wrap_2 = sum_2[8-1:0];
assign result_2 = below_16 ? sum_wrap_2 : result_1;
assign near = (x_high == (-1));
assign x_wrap = x[4-1:0];
assign less = (x_wrap < 1);
assign negative = x[8-1:7];
assign below_minus_15 = near ? less : negative;
assign sum_3 = (96 + term_1);
assign sum_wrap_3 = sum_3[8-1:0];
assign result_3 = below_minus_15 ? sum_wrap_3 : result_2;
assign below_minus_37 = (x < (-37));
assign sum_4 = (40 + term);
assign sum_wrap_4 = sum_4[8-1:0];
assign result_4 = below_minus_37 ? sum_wrap_4 : result_3;
assign below_minus_79 = (x < (-79));
assign result_5 = below_minus_79 ? 0 : result_4;
assign y = result_5;

endmodule

/* verilator lint_restore */
