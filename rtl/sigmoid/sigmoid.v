// Module sigmoid: y = 1 / (1 + exp(-(x - theta)/rho)); theta = 0; rho = 1
//   input x      s12f8, -8 to 7.99609375 in steps of 0.00390625
//   output y     u12f12, 0 to 0.9997558594 in steps of 0.000244140625
//   method       pwl: 64 linear segments, folded by symmetry
//   latency      combinational
//   worst error  0.00024372 (0.9983 steps), checked on every input
//
// Generated with MyHDL by:
//   hwneuron build sigmoid --in s12f8 --out u12f12

// Each wire is exactly as wide as its values need, so operands differ in width and some bits go unread.
/* verilator lint_save */
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSED */

`timescale 1ns/10ps

module sigmoid (
    x,
    y
);

input signed [11:0] x;
output [11:0] y;
wire [11:0] y;

wire [0:0] negative;
wire [10:0] position;
wire [10:0] mirrored;
wire [10:0] folded;
wire [5:0] segment;
wire [0:0] offset0;
wire [0:0] offset1;
wire [0:0] offset2;
wire [0:0] offset3;
wire [0:0] offset4;
reg [13:0] base;
reg [6:0] slope;
wire [14:0] base_shift;
wire [4:0] row0;
wire [4:0] first_row;
wire [5:0] row1;
wire [5:0] first_row_ahead;
wire [5:0] first_row_folded;
wire [0:0] positive;
wire [3:0] positive_shift;
wire [6:0] first_row_lifted;
wire [7:0] with_row1;
wire [7:0] partial1;
wire [8:0] with_row2;
wire [8:0] partial2;
wire [7:0] row3;
wire [9:0] with_row3;
wire [9:0] partial3;
wire [8:0] row4;
wire [9:0] with_row4;
wire [9:0] partial4;
wire [15:0] total;
wire [11:0] level;
wire [11:0] inverted;
wire [11:0] unfolded;

assign negative = x[12-1:11];
assign position = x[11-1:0];
assign mirrored = (position ^ 2047);
assign folded = negative ? mirrored : position;
assign segment = folded[11-1:5];
assign offset0 = folded[1-1:0];
assign offset1 = folded[2-1:1];
assign offset2 = folded[3-1:2];
assign offset3 = folded[4-1:3];
assign offset4 = folded[5-1:4];

always @(segment) begin: base_logic
    case (segment)
        0: base = 8190;
        1: base = 8700;
        2: base = 9210;
        3: base = 9708;
        4: base = 10198;
        5: base = 10670;
        6: base = 11127;
        7: base = 11562;
        8: base = 11976;
        9: base = 12367;
        10: base = 12734;
        11: base = 13074;
        12: base = 13393;
        13: base = 13686;
        14: base = 13958;
        15: base = 14204;
        16: base = 14430;
        17: base = 14634;
        18: base = 14820;
        19: base = 14988;
        20: base = 15140;
        21: base = 15276;
        22: base = 15396;
        23: base = 15508;
        24: base = 15604;
        25: base = 15692;
        26: base = 15772;
        27: base = 15840;
        28: base = 15900;
        29: base = 15956;
        30: base = 16004;
        31: base = 16048;
        32: base = 16088;
        33: base = 16120;
        34: base = 16152;
        35: base = 16176;
        36: base = 16200;
        37: base = 16224;
        38: base = 16240;
        39: base = 16256;
        40: base = 16272;
        41: base = 16286;
        42: base = 16296;
        43: base = 16304;
        44: base = 16316;
        45: base = 16320;
        46: base = 16332;
        47: base = 16336;
        48: base = 16340;
        49: base = 16348;
        50: base = 16352;
        51: base = 16352;
        52: base = 16356;
        53: base = 16360;
        54: base = 16360;
        55: base = 16364;
        56: base = 16368;
        57: base = 16368;
        58: base = 16368;
        59: base = 16368;
        60: base = 16372;
        61: base = 16376;
        62: base = 16376;
        default: base = 16376;
    endcase
end

always @(segment) begin: slope_logic
    case (segment)
        0: slope = 127;
        1: slope = 127;
        2: slope = 124;
        3: slope = 122;
        4: slope = 118;
        5: slope = 114;
        6: slope = 109;
        7: slope = 104;
        8: slope = 98;
        9: slope = 92;
        10: slope = 86;
        11: slope = 80;
        12: slope = 74;
        13: slope = 68;
        14: slope = 62;
        15: slope = 56;
        16: slope = 51;
        17: slope = 47;
        18: slope = 42;
        19: slope = 38;
        20: slope = 34;
        21: slope = 30;
        22: slope = 28;
        23: slope = 24;
        24: slope = 22;
        25: slope = 20;
        26: slope = 16;
        27: slope = 15;
        28: slope = 14;
        29: slope = 12;
        30: slope = 11;
        31: slope = 10;
        32: slope = 8;
        33: slope = 8;
        34: slope = 6;
        35: slope = 7;
        36: slope = 6;
        37: slope = 4;
        38: slope = 4;
        39: slope = 4;
        40: slope = 3;
        41: slope = 2;
        42: slope = 3;
        43: slope = 3;
        44: slope = 2;
        45: slope = 3;
        46: slope = 0;
        47: slope = 0;
        48: slope = 2;
        49: slope = 0;
        50: slope = 0;
        51: slope = 0;
        52: slope = 0;
        53: slope = 0;
        54: slope = 0;
        55: slope = 0;
        56: slope = 0;
        57: slope = 0;
        58: slope = 0;
        59: slope = 0;
        60: slope = 0;
        61: slope = 0;
        62: slope = 0;
        default: slope = 0;
    endcase
end

assign base_shift = (base << 1);
assign row0 = (slope >>> 2);
assign first_row = offset0 ? row0 : 0;
assign row1 = (slope >>> 1);
assign first_row_ahead = offset0 ? row1 : row0;
assign first_row_folded = negative ? first_row_ahead : first_row;
assign positive = (negative ^ 1);
assign positive_shift = (positive << 3);
assign first_row_lifted = (first_row_folded + positive_shift);
assign with_row1 = (first_row_lifted + row1);
assign partial1 = offset1 ? with_row1 : first_row_lifted;
assign with_row2 = (partial1 + slope);
assign partial2 = offset2 ? with_row2 : partial1;
assign row3 = (slope << 1);
assign with_row3 = (partial2 + row3);
assign partial3 = offset3 ? with_row3 : partial2;
assign row4 = (slope << 2);
assign with_row4 = (partial3 + row4);
assign partial4 = offset4 ? with_row4 : partial3;
assign total = (base_shift + partial4);
assign level = total[15-1:3];
assign inverted = (level ^ 4095);
assign unfolded = negative ? inverted : level;
assign y = unfolded;

endmodule

/* verilator lint_restore */
