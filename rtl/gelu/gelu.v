// Module gelu: y = x Phi(x)
//   input x      s10f6, -8 to 7.984375 in steps of 0.015625
//   output y     s10f6, -8 to 7.984375 in steps of 0.015625
//   method       pwl: 24 linear segments, from -3 to 2.98438
//   latency      combinational
//   worst error  0.015524 (0.9935 steps), checked on every input
//
// Generated with MyHDL by:
//   hwneuron build gelu --in s10f6 --out s10f6

// Each wire is exactly as wide as its values need, so operands differ in width and some bits go unread.
/* verilator lint_save */
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSED */

`timescale 1ns/10ps

module gelu (
    x,
    y
);

input signed [9:0] x;
output signed [9:0] y;
wire signed [9:0] y;

wire signed [3:0] x_high;
wire [0:0] below_192;
wire [8:0] position;
wire [4:0] segment;
wire [0:0] offset0;
wire [0:0] offset1;
wire [0:0] offset2;
wire [0:0] offset3;
reg signed [8:0] base;
reg signed [4:0] slope;
wire signed [9:0] base_shift;
wire signed [2:0] row0;
wire signed [2:0] first_row;
wire signed [3:0] row1;
wire signed [3:0] with_row1;
wire signed [3:0] partial1;
wire signed [4:0] with_row2;
wire signed [4:0] partial2;
wire signed [5:0] row3;
wire signed [6:0] with_row3;
wire signed [6:0] partial3;
wire signed [9:0] total;
wire signed [8:0] level;
wire signed [9:0] result;
wire [0:0] below_minus_192;
wire signed [9:0] result_1;

assign x_high = $signed(x >>> 6);
assign below_192 = (x_high < 3);
assign position = x[9-1:0];
assign segment = position[9-1:4];
assign offset0 = position[1-1:0];
assign offset1 = position[2-1:1];
assign offset2 = position[3-1:2];
assign offset3 = position[4-1:3];

always @(segment) begin: base_logic
    case (segment)
        0: base = 0;
        1: base = 10;
        2: base = 22;
        3: base = 38;
        4: base = 54;
        5: base = 72;
        6: base = 90;
        7: base = 108;
        8: base = 126;
        9: base = 142;
        10: base = 160;
        11: base = 176;
        12: base = (-10);
        13: base = (-10);
        14: base = (-10);
        15: base = (-7);
        16: base = 0;
        17: base = 10;
        18: base = 22;
        19: base = 38;
        20: base = 0;
        21: base = 0;
        22: base = (-1);
        23: base = (-2);
        24: base = (-2);
        25: base = (-4);
        26: base = (-6);
        27: base = (-8);
        28: base = (-10);
        29: base = (-10);
        30: base = (-10);
        default: base = (-7);
    endcase
end

always @(segment) begin: slope_logic
    case (segment)
        0: slope = 5;
        1: slope = 6;
        2: slope = 8;
        3: slope = 8;
        4: slope = 9;
        5: slope = 9;
        6: slope = 9;
        7: slope = 9;
        8: slope = 8;
        9: slope = 8;
        10: slope = 8;
        11: slope = 8;
        12: slope = 0;
        13: slope = 0;
        14: slope = 2;
        15: slope = 4;
        16: slope = 5;
        17: slope = 6;
        18: slope = 8;
        19: slope = 8;
        20: slope = 0;
        21: slope = 0;
        22: slope = 0;
        23: slope = 0;
        24: slope = (-1);
        25: slope = (-1);
        26: slope = (-1);
        27: slope = (-1);
        28: slope = 0;
        29: slope = 0;
        30: slope = 2;
        default: slope = 4;
    endcase
end

assign base_shift = (base << 1);
assign row0 = $signed(slope >>> 2);
assign first_row = offset0 ? row0 : 0;
assign row1 = $signed(slope >>> 1);
assign with_row1 = (first_row + row1);
assign partial1 = offset1 ? with_row1 : first_row;
assign with_row2 = (partial1 + slope);
assign partial2 = offset2 ? with_row2 : partial1;
assign row3 = (slope << 1);
assign with_row3 = (partial2 + row3);
assign partial3 = offset3 ? with_row3 : partial2;
assign total = (base_shift + partial3);
assign level = total[10-1:1];
assign result = below_192 ? level : x;
assign below_minus_192 = (x_high < (-3));
assign result_1 = below_minus_192 ? 0 : result;
assign y = result_1;

endmodule

/* verilator lint_restore */
