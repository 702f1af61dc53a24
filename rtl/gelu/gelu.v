// Module gelu: y = x Phi(x)
//   input x      s10f6, -8 to 7.984375 in steps of 0.015625
//   output y     s10f6, -8 to 7.984375 in steps of 0.015625
//   method       pwl: 48 linear segments, tables annealed, from -3 to 2.98438
//   latency      combinational
//   worst error  0.015524 (0.9935 steps), checked on every input
//
// Generated with MyHDL by:
//   hwneuron build gelu --in s10f6 --out s10f6

// Some bits go unread, a port may be named as a C++ keyword is, and there is no delay that would need a timescale.
/* verilator lint_save */
/* verilator lint_off UNUSED */
/* verilator lint_off SYMRSVDWORD */
/* verilator lint_off TIMESCALEMOD */

module gelu (
    input wire signed [9:0] x,
    output wire signed [9:0] y
);

// After the declarations, the statements run from the outputs back to the inputs.
wire signed [3:0] x_high;
wire [0:0] below_192;
wire [8:0] position;
wire [5:0] segment;
wire [0:0] offset0;
wire [0:0] offset1;
wire [0:0] offset2;
wire [0:0] address0;
wire [0:0] address1;
wire [0:0] address2;
wire [0:0] address3;
wire [0:0] address4;
wire [0:0] address5;
wire [0:0] cell_1;
wire [0:0] cell_2;
wire [0:0] cell_3;
wire [0:0] cell_4;
wire [0:0] cell_5;
wire [0:0] cell_6;
wire [0:0] cell_7;
wire [0:0] cell_8;
wire [0:0] cell_9;
wire [0:0] cell_10;
wire [0:0] cell_11;
wire [0:0] cell_12;
wire [0:0] cell_13;
wire [0:0] cell_14;
wire [0:0] cell_15;
wire [0:0] cell_16;
wire [0:0] cell_17;
wire [8:0] cell_pack;
wire signed [8:0] base;
wire [2:0] slope;
wire [0:0] row0;
wire [0:0] first_row;
wire [1:0] row1;
wire [1:0] with_row1_differ;
wire [0:0] row1_wrap;
wire [0:0] with_row1_differ_wrap;
wire [0:0] select_1;
wire [0:0] row1_wrap_1;
wire [0:0] with_row1_differ_wrap_1;
wire [0:0] select_2;
wire [2:0] with_row1_carries;
wire [2:0] with_row1_differ_xor;
wire [2:0] with_row1;
wire [2:0] partial1;
wire [3:0] with_row2;
wire [3:0] partial2;
wire signed [4:0] partial2_signed;
wire signed [9:0] total;
wire signed [8:0] level;
wire signed [9:0] result;
wire [0:0] below_minus_192;
wire signed [9:0] result_1;

assign cell_pack[8] = cell_6[0];
assign cell_pack[7] = cell_7[0];
assign cell_pack[6] = cell_11[0];
assign cell_pack[5] = cell_8[0];
assign cell_pack[4] = cell_5[0];
assign cell_pack[3] = cell_17[0];
assign cell_pack[2] = cell_14[0];
assign cell_pack[1] = cell_15[0];
assign cell_pack[0] = cell_12[0];
assign slope[2] = cell_4[0];
assign slope[1] = cell_2[0];
assign slope[0] = cell_13[0];
assign with_row1_carries[2] = select_2[0];
assign with_row1_carries[1] = select_1[0];
assign with_row1_carries[0] = 1'b0;
assign y = result_1;
assign result_1 = below_minus_192 ? 10'd0 : result;
assign below_minus_192 = x_high < -4'sd3;
assign result = below_192 ? {level[8], level} : x;
assign level = total[8:0];
assign total = $signed({base[8], base}) + $signed({{5{partial2_signed[4]}}, partial2_signed});
assign partial2_signed = {1'd0, partial2};
assign partial2 = offset2 ? with_row2 : {1'd0, partial1};
assign with_row2 = {1'd0, partial1} + {1'd0, slope};
assign partial1 = offset1 ? with_row1 : {2'd0, first_row};
assign with_row1 = with_row1_differ_xor;
assign with_row1_differ_xor = {1'd0, with_row1_differ} ^ with_row1_carries;
assign select_2 = with_row1_differ_wrap_1 ? select_1 : row1_wrap_1;
assign with_row1_differ_wrap_1 = with_row1_differ[1];
assign row1_wrap_1 = row1[1];
assign select_1 = with_row1_differ_wrap ? 1'd0 : row1_wrap;
assign with_row1_differ_wrap = with_row1_differ[0];
assign row1_wrap = row1[0];
assign with_row1_differ = {1'd0, first_row} ^ row1;
assign row1 = slope[2:1];
assign first_row = offset0 ? row0 : 1'd0;
assign row0 = slope[2];
assign base = cell_pack;
gelu__lut #(16'hd601) cell_17_logic (cell_17, {cell_16, address0, address5, cell_13});
gelu__lut #(16'h7c7c) cell_16_logic (cell_16, {address4, address4, cell_15, cell_14});
gelu__lut #(16'hb272) cell_15_logic (cell_15, {cell_13, cell_9, cell_10, cell_4});
gelu__lut #(16'h4087) cell_14_logic (cell_14, {cell_13, cell_10, cell_11, cell_9});
gelu__lut #(16'h180c) cell_13_logic (cell_13, {address5, cell_12, cell_1, address4});
gelu__lut #(16'h4a29) cell_12_logic (cell_12, {address0, address3, cell_4, cell_1});
gelu__lut #(16'habd2) cell_11_logic (cell_11, {address5, address3, address2, cell_8});
gelu__lut #(16'he482) cell_10_logic (cell_10, {address4, cell_8, address2, address3});
gelu__lut #(16'h32e2) cell_9_logic (cell_9, {cell_2, cell_8, address3, address1});
gelu__lut #(16'h9af0) cell_8_logic (cell_8, {cell_4, cell_5, address1, address2});
gelu__lut #(16'hcfb0) cell_7_logic (cell_7, {cell_6, address4, cell_5, address1});
gelu__lut #(16'h2222) cell_6_logic (cell_6, {cell_4, cell_4, cell_4, cell_5});
gelu__lut #(16'hba76) cell_5_logic (cell_5, {cell_3, address2, cell_4, address4});
gelu__lut #(16'h1111) cell_4_logic (cell_4, {cell_2, cell_2, cell_2, address5});
gelu__lut #(16'h6c49) cell_3_logic (cell_3, {address2, address0, address1, address3});
gelu__lut #(16'hc04c) cell_2_logic (cell_2, {address2, address1, cell_1, address0});
gelu__lut #(16'h8a11) cell_1_logic (cell_1, {address3, address1, address4, address2});
assign address5 = segment[5];
assign address4 = segment[4];
assign address3 = segment[3];
assign address2 = segment[2];
assign address1 = segment[1];
assign address0 = segment[0];
assign offset2 = position[2];
assign offset1 = position[1];
assign offset0 = position[0];
assign segment = position[8:3];
assign position = x[8:0];
assign below_192 = x_high < 4'sd3;
assign x_high = x[9:6];

endmodule

// One 4-input table. As a module of its own it stays one LUT: synthesis would make a larger network of these.
/* verilator lint_off DECLFILENAME */
(* keep_hierarchy = "yes", syn_hier = "hard" *)
module gelu__lut #(parameter [15:0] TRUTH = 16'h0000) (output wire y, input wire [3:0] address);
wire [15:0] shifted = TRUTH >> address;
assign y = shifted[0];
endmodule

/* verilator lint_restore */
