// Module sigmoid_plan: y = 1 / (1 + exp(-(x - theta)/rho)); theta = 0; rho = 1
//   input x      s8f4, -8 to 7.9375 in steps of 0.0625
//   output y     u8f8, 0 to 0.99609375 in steps of 0.00390625
//   method       plan: 4 mirrored lines, by shifts and adds
//   latency      combinational
//   worst error  0.019637 (5.027 steps), checked on every input
//
// Generated with MyHDL by:
//   hwneuron build sigmoid --in s8f4 --out u8f8 --method plan --name sigmoid_plan

// Some bits go unread, a port may be named as a C++ keyword is, and there is no delay that would need a timescale.
/* verilator lint_save */
/* verilator lint_off UNUSED */
/* verilator lint_off SYMRSVDWORD */
/* verilator lint_off TIMESCALEMOD */

module sigmoid_plan (
    input wire signed [7:0] x,
    output wire [7:0] y
);

// After the declarations, the statements run from the outputs back to the inputs.
wire signed [3:0] x_high;
wire [0:0] x_high_less;
wire [0:0] x_high_equal;
wire [3:0] x_low;
wire [0:0] x_low_less;
wire [0:0] below_79;
wire signed [6:0] term;
wire [8:0] sum;
wire [7:0] sum_wrap;
wire [7:0] result;
wire signed [3:0] x_top;
wire [0:0] x_top_less;
wire [0:0] x_top_equal;
wire [2:0] x_low_1;
wire [0:0] x_low_less_1;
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
wire [0:0] x_high_less_1;
wire [0:0] x_high_equal_1;
wire [0:0] x_low_less_2;
wire [0:0] below_minus_15;
wire signed [9:0] sum_3;
wire [7:0] sum_wrap_3;
wire [7:0] result_3;
wire [0:0] x_high_less_2;
wire [0:0] x_high_equal_2;
wire [0:0] x_low_less_3;
wire [0:0] below_minus_37;
wire signed [7:0] sum_4;
wire [7:0] sum_wrap_4;
wire [7:0] result_4;
wire [0:0] x_high_less_3;
wire [0:0] x_high_equal_3;
wire [0:0] below_minus_79;
wire [7:0] result_5;

assign y = result_5;
assign result_5 = below_minus_79 ? 8'd0 : result_4;
assign below_minus_79 = x_high_equal_3 ? x_low_less_2 : x_high_less_3;
assign x_high_equal_3 = x_high == -4'sd5;
assign x_high_less_3 = x_high < -4'sd5;
assign result_4 = below_minus_37 ? sum_wrap_4 : result_3;
assign sum_wrap_4 = sum_4;
assign sum_4 = 8'sd40 + $signed({term[6], term});
assign below_minus_37 = x_high_equal_2 ? x_low_less_3 : x_high_less_2;
assign x_low_less_3 = x_low < 4'd11;
assign x_high_equal_2 = x_high == -4'sd3;
assign x_high_less_2 = x_high < -4'sd3;
assign result_3 = below_minus_15 ? sum_wrap_3 : result_2;
assign sum_wrap_3 = sum_3[7:0];
assign sum_3 = 10'sd96 + $signed({term_1[8], term_1});
assign below_minus_15 = x_high_equal_1 ? x_low_less_2 : x_high_less_1;
assign x_low_less_2 = x_low < 4'd1;
assign x_high_equal_1 = x_high == -4'sd1;
assign x_high_less_1 = x_high < -4'sd1;
assign result_2 = below_16 ? sum_wrap_2 : result_1;
assign sum_wrap_2 = sum_2[7:0];
assign sum_2 = 11'sd128 + $signed({term_2[9], term_2});
assign term_2 = {x, 2'd0};
assign below_16 = x_high < 4'sd1;
assign result_1 = below_38 ? sum_wrap_1 : result;
assign sum_wrap_1 = sum_1[7:0];
assign sum_1 = 10'sd160 + $signed({term_1[8], term_1});
assign term_1 = {x, 1'd0};
assign below_38 = x_top_equal ? x_low_less_1 : x_top_less;
assign x_low_less_1 = x_low_1 < 3'd3;
assign x_low_1 = term[2:0];
assign x_top_equal = x_top == 4'sd2;
assign x_top_less = x_top < 4'sd2;
assign x_top = term[6:3];
assign result = below_79 ? sum_wrap : 8'd255;
assign sum_wrap = sum[7:0];
assign sum = $signed({{2{term[6]}}, term}) + 9'sd216;
assign term = x[7:1];
assign below_79 = x_high_equal ? x_low_less : x_high_less;
assign x_low_less = x_low < 4'd15;
assign x_low = x[3:0];
assign x_high_equal = x_high == 4'sd4;
assign x_high_less = x_high < 4'sd4;
assign x_high = x[7:4];

endmodule

/* verilator lint_restore */
