// Module pbit: +1 with probability sigmoid((x - theta)/rho), else -1; bits = 10
//   input x      s10f6, -8 to 7.984375 in steps of 0.015625
//   output y     u1f0, 0 to 1 in steps of 1
//   method       lfsr: Fibonacci LFSR x^31 + x^25 + x^24 + x^17 + 1, 17 shifts a clock; a core by pwl (32 linear segments, folded by symmetry, tables annealed)
//   timing       one slot a clock, in the same clock
//   error        at most 0.000974 in the mean output, for every input
//
// Generated with MyHDL by:
//   hwneuron build pbit --set bits=10 --in s10f6

// Some bits go unread, a port may be named as a C++ keyword is, and there is no delay that would need a timescale.
/* verilator lint_save */
/* verilator lint_off UNUSED */
/* verilator lint_off SYMRSVDWORD */
/* verilator lint_off TIMESCALEMOD */

module pbit #(
    parameter integer STREAM = 0  // instances with different values are independent
) (
    input wire clk,
    input wire rst,
    input wire signed [9:0] x,
    output wire [0:0] y
);

// Each step of STREAM starts a 31-bit LFSR 889516851 clocks further on. These functions take no logic.
// A state is written as a polynomial over GF(2), so that a jump is a product.
function [30:0] stream_times31(input [30:0] a__, input [30:0] b__);
    integer i__;
    begin
        stream_times31 = 31'd0;
        for (i__ = 30; i__ >= 0; i__ = i__ - 1)
            stream_times31 = (stream_times31 << 1) ^ (stream_times31[30] ? 31'd1077395429 : 31'd0) ^ (b__[i__] ? a__ : 31'd0);
    end
endfunction

function [30:0] stream_power31(input [31:0] count__);
    integer i__;
    begin
        stream_power31 = 31'd1;
        for (i__ = 31; i__ >= 0; i__ = i__ - 1) begin
            if ((count__ >> i__) > 32'd1) stream_power31 = stream_times31(stream_power31, stream_power31);
            if (count__[i__]) stream_power31 = stream_times31(stream_power31, 31'd918409958);
        end
    end
endfunction

function [30:0] stream_state31(input [30:0] a__);
    stream_state31 = {
        ^(a__ & 31'd784720960), ^(a__ & 31'd2052565056), ^(a__ & 31'd911879744), ^(a__ & 31'd1987886824),
        ^(a__ & 31'd1363420200), ^(a__ & 31'd1318463488), ^(a__ & 31'd524856320), ^(a__ & 31'd1656722848),
        ^(a__ & 31'd1250320896), ^(a__ & 31'd100573248), ^(a__ & 31'd793875864), ^(a__ & 31'd1034653568),
        ^(a__ & 31'd1166424880), ^(a__ & 31'd1550837758), ^(a__ & 31'd1646487872), ^(a__ & 31'd474715456),
        ^(a__ & 31'd1371752448), ^(a__ & 31'd392360480), ^(a__ & 31'd2100024352), ^(a__ & 31'd1529681696),
        ^(a__ & 31'd2067685236), ^(a__ & 31'd1755451924), ^(a__ & 31'd659231744), ^(a__ & 31'd262428160),
        ^(a__ & 31'd828361424), ^(a__ & 31'd1698902272), ^(a__ & 31'd1124028448), ^(a__ & 31'd1470679756),
        ^(a__ & 31'd1591068608), ^(a__ & 31'd1656954264), ^(a__ & 31'd775418879)
    };
endfunction

localparam [30:0] stream_jump31 = stream_power31(STREAM);

localparam [30:0] LFSR0_FIRST = STREAM == 0 ? 31'd300111096 : stream_state31(stream_times31(31'd1834765941, stream_jump31));

// After the declarations, the statements run from the outputs back to the inputs.
wire [0:0] negative;
wire [8:0] position;
wire [8:0] mirrored;
wire [8:0] folded;
wire [4:0] segment;
wire [0:0] offset0;
wire [0:0] position1;
wire [0:0] offset1;
wire [0:0] position2;
wire [0:0] offset2;
wire [0:0] position3;
wire [0:0] offset3;
wire [0:0] address0;
wire [0:0] address1;
wire [0:0] address2;
wire [0:0] address3;
wire [0:0] address4;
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
wire [0:0] cell_18;
wire [0:0] cell_19;
wire [0:0] cell_20;
wire [0:0] cell_21;
wire [11:0] base;
wire [5:0] slope;
wire [3:0] row0;
wire [3:0] first_row;
wire [4:0] row1;
wire [4:0] first_row_ahead;
wire [4:0] first_row_folded;
wire [0:0] positive;
wire [2:0] positive_shift;
wire [2:0] first_row_folded_wrap;
wire [3:0] first_row_lifted_below;
wire [0:0] first_row_lifted_below_wrap;
wire [0:0] first_row_folded_wrap_1;
wire [0:0] first_row_lifted_carry;
wire [0:0] first_row_folded_wrap_2;
wire [0:0] first_row_lifted_carry_1;
wire [1:0] first_row_folded_shift;
wire [2:0] pack;
wire [2:0] first_row_lifted_above;
wire [5:0] first_row_lifted_above_shift;
wire [2:0] first_row_lifted_below_wrap_1;
wire [5:0] or_1;
wire [5:0] first_row_lifted;
wire [4:0] first_row_lifted_wrap;
wire [5:0] with_row1_below;
wire [0:0] with_row1_below_wrap;
wire [0:0] first_row_lifted_wrap_1;
wire [0:0] with_row1_carry;
wire [0:0] first_row_lifted_shift;
wire [1:0] pack_1;
wire [1:0] with_row1_above;
wire [6:0] with_row1_above_shift;
wire [4:0] with_row1_below_wrap_1;
wire [6:0] or_2;
wire [6:0] with_row1;
wire [6:0] partial1;
wire [5:0] partial1_wrap;
wire [6:0] with_row2_below;
wire [0:0] with_row2_below_wrap;
wire [0:0] partial1_wrap_1;
wire [0:0] with_row2_carry;
wire [0:0] partial1_shift;
wire [1:0] pack_2;
wire [1:0] with_row2_above;
wire [7:0] with_row2_above_shift;
wire [5:0] with_row2_below_wrap_1;
wire [7:0] or_3;
wire [7:0] with_row2;
wire [7:0] partial2;
wire [6:0] row3;
wire [6:0] partial2_wrap;
wire [7:0] with_row3_below;
wire [0:0] with_row3_below_wrap;
wire [0:0] partial2_shift;
wire [0:0] with_row3_above;
wire [7:0] with_row3_above_shift;
wire [6:0] with_row3_below_wrap_1;
wire [7:0] with_row3;
wire [7:0] partial3;
wire [12:0] total;
wire [10:0] level;
wire [10:0] inverted;
wire [10:0] unfolded;
reg [30:0] lfsr0;
wire [16:0] lfsr0_wrap;
wire [16:0] lfsr0_wrap_1;
wire [16:0] lfsr0_wrap_2;
wire [16:0] lfsr0_wrap_3;
wire [13:0] lfsr0_wrap_4;
wire [30:0] shift;
wire [16:0] xor_1;
wire [16:0] xor_2;
wire [16:0] xor_3;
wire [30:0] lfsr0_next;
wire [9:0] lfsr0_noise;
wire [11:0] trial;
wire [1:0] carry;
wire [0:0] fired;
wire [30:0] lfsr0_start;

assign base[11] = cell_16[0];
assign base[10] = cell_7[0];
assign base[9] = cell_21[0];
assign base[8] = cell_13[0];
assign base[7] = cell_14[0];
assign base[6] = cell_15[0];
assign base[5] = cell_10[0];
assign base[4] = cell_18[0];
assign base[3] = cell_19[0];
assign base[2] = cell_20[0];
assign base[1] = cell_5[0];
assign base[0] = cell_11[0];
assign slope[5] = cell_6[0];
assign slope[4] = cell_12[0];
assign slope[3] = cell_4[0];
assign slope[2] = cell_8[0];
assign slope[1] = cell_9[0];
assign slope[0] = cell_2[0];
assign pack[2] = first_row_lifted_carry_1[0];
assign pack[1] = first_row_lifted_carry[0];
assign pack[0] = first_row_lifted_below_wrap[0];
assign pack_1[1] = with_row1_carry[0];
assign pack_1[0] = with_row1_below_wrap[0];
assign pack_2[1] = with_row2_carry[0];
assign pack_2[0] = with_row2_below_wrap[0];
assign y = fired;

always @(posedge clk) begin: lfsr0_logic
    if (rst) begin
        lfsr0 <= lfsr0_start;
    end
    else begin
        lfsr0 <= lfsr0_next;
    end
end

assign lfsr0_start = LFSR0_FIRST;
assign fired = 2'd0 < carry;
assign carry = trial[11:10];
assign trial = {1'd0, unfolded} + {2'd0, lfsr0_noise};
assign lfsr0_noise = lfsr0[30:21];
assign lfsr0_next = {14'd0, xor_3} ^ shift;
assign xor_3 = xor_2 ^ lfsr0_wrap_3;
assign xor_2 = xor_1 ^ lfsr0_wrap_2;
assign xor_1 = lfsr0_wrap ^ lfsr0_wrap_1;
assign shift = {lfsr0_wrap_4, 17'd0};
assign lfsr0_wrap_4 = lfsr0[13:0];
assign lfsr0_wrap_3 = lfsr0[16:0];
assign lfsr0_wrap_2 = lfsr0[23:7];
assign lfsr0_wrap_1 = lfsr0[24:8];
assign lfsr0_wrap = lfsr0[30:14];
assign unfolded = negative ? inverted : level;
assign inverted = level ^ 11'd1023;
assign level = total[12:2];
assign total = {1'd0, base} + {5'd0, partial3};
assign partial3 = offset3 ? with_row3 : partial2;
assign with_row3 = with_row3_above_shift | {1'd0, with_row3_below_wrap_1};
assign with_row3_below_wrap_1 = with_row3_below[6:0];
assign with_row3_above_shift = {with_row3_above, 7'd0};
assign with_row3_above = partial2_shift ^ with_row3_below_wrap;
assign partial2_shift = partial2[7];
assign with_row3_below_wrap = with_row3_below[7];
assign with_row3_below = {1'd0, row3} + {1'd0, partial2_wrap};
assign partial2_wrap = partial2[6:0];
assign row3 = {slope, 1'd0};
assign partial2 = offset2 ? with_row2 : {1'd0, partial1};
assign with_row2 = or_3;
assign or_3 = with_row2_above_shift | {2'd0, with_row2_below_wrap_1};
assign with_row2_below_wrap_1 = with_row2_below[5:0];
assign with_row2_above_shift = {with_row2_above, 6'd0};
assign with_row2_above = {1'd0, partial1_shift} ^ pack_2;
assign partial1_shift = partial1[6];
assign with_row2_carry = with_row2_below_wrap & partial1_wrap_1;
assign partial1_wrap_1 = partial1[6];
assign with_row2_below_wrap = with_row2_below[6];
assign with_row2_below = {1'd0, slope} + {1'd0, partial1_wrap};
assign partial1_wrap = partial1[5:0];
assign partial1 = offset1 ? with_row1 : {1'd0, first_row_lifted};
assign with_row1 = or_2;
assign or_2 = with_row1_above_shift | {2'd0, with_row1_below_wrap_1};
assign with_row1_below_wrap_1 = with_row1_below[4:0];
assign with_row1_above_shift = {with_row1_above, 5'd0};
assign with_row1_above = {1'd0, first_row_lifted_shift} ^ pack_1;
assign first_row_lifted_shift = first_row_lifted[5];
assign with_row1_carry = with_row1_below_wrap & first_row_lifted_wrap_1;
assign first_row_lifted_wrap_1 = first_row_lifted[5];
assign with_row1_below_wrap = with_row1_below[5];
assign with_row1_below = {1'd0, row1} + {1'd0, first_row_lifted_wrap};
assign first_row_lifted_wrap = first_row_lifted[4:0];
assign first_row_lifted = or_1;
assign or_1 = first_row_lifted_above_shift | {3'd0, first_row_lifted_below_wrap_1};
assign first_row_lifted_below_wrap_1 = first_row_lifted_below[2:0];
assign first_row_lifted_above_shift = {first_row_lifted_above, 3'd0};
assign first_row_lifted_above = {1'd0, first_row_folded_shift} ^ pack;
assign first_row_folded_shift = first_row_folded[4:3];
assign first_row_lifted_carry_1 = first_row_lifted_carry & first_row_folded_wrap_2;
assign first_row_folded_wrap_2 = first_row_folded[4];
assign first_row_lifted_carry = first_row_lifted_below_wrap & first_row_folded_wrap_1;
assign first_row_folded_wrap_1 = first_row_folded[3];
assign first_row_lifted_below_wrap = first_row_lifted_below[3];
assign first_row_lifted_below = {1'd0, positive_shift} + {1'd0, first_row_folded_wrap};
assign first_row_folded_wrap = first_row_folded[2:0];
assign positive_shift = {positive, 2'd0};
assign positive = negative ^ 1'd1;
assign first_row_folded = negative ? first_row_ahead : {1'd0, first_row};
assign first_row_ahead = offset0 ? row1 : {1'd0, row0};
assign row1 = slope[5:1];
assign first_row = offset0 ? row0 : 4'd0;
assign row0 = slope[5:2];
pbit__lut #(16'h8f27) cell_21_logic (cell_21, {cell_20, cell_6, cell_12, cell_2});
pbit__lut #(16'h92f8) cell_20_logic (cell_20, {cell_3, cell_11, cell_19, cell_9});
pbit__lut #(16'h5c41) cell_19_logic (cell_19, {cell_15, cell_4, cell_1, cell_17});
pbit__lut #(16'he9e9) cell_18_logic (cell_18, {cell_17, cell_17, cell_9, cell_8});
pbit__lut #(16'h1e37) cell_17_logic (cell_17, {cell_4, cell_2, cell_13, address3});
pbit__lut #(16'h9ea6) cell_16_logic (cell_16, {cell_6, cell_14, address4, cell_7});
pbit__lut #(16'h2399) cell_15_logic (cell_15, {cell_5, cell_4, cell_8, cell_12});
pbit__lut #(16'hcbb5) cell_14_logic (cell_14, {cell_12, cell_10, cell_4, cell_8});
pbit__lut #(16'h5bf3) cell_13_logic (cell_13, {cell_4, cell_9, cell_12, address0});
pbit__lut #(16'h5941) cell_12_logic (cell_12, {cell_4, cell_11, address0, address2});
pbit__lut #(16'h42d7) cell_11_logic (cell_11, {address1, address0, cell_6, address4});
pbit__lut #(16'h7e6f) cell_10_logic (cell_10, {cell_2, cell_5, cell_9, address4});
pbit__lut #(16'he1a2) cell_9_logic (cell_9, {cell_5, cell_6, address3, cell_4});
pbit__lut #(16'h9099) cell_8_logic (cell_8, {address3, address0, cell_5, address2});
pbit__lut #(16'hbbb7) cell_7_logic (cell_7, {address0, address1, cell_6, address2});
pbit__lut #(16'h0105) cell_6_logic (cell_6, {address0, address4, cell_5, address3});
pbit__lut #(16'h584e) cell_5_logic (cell_5, {address0, address4, address1, address2});
pbit__lut #(16'h9144) cell_4_logic (cell_4, {cell_3, cell_2, address3, address4});
pbit__lut #(16'ha357) cell_3_logic (cell_3, {cell_2, address1, address3, address2});
pbit__lut #(16'h4c19) cell_2_logic (cell_2, {address1, cell_1, address0, address4});
pbit__lut #(16'hbee9) cell_1_logic (cell_1, {address0, address2, address1, address3});
assign address4 = segment[4];
assign address3 = segment[3];
assign address2 = segment[2];
assign address1 = segment[1];
assign address0 = segment[0];
pbit__lut #(16'h6666) offset3_logic (offset3, {position3, position3, position3, negative});
assign position3 = position[3];
pbit__lut #(16'h6666) offset2_logic (offset2, {position2, position2, position2, negative});
assign position2 = position[2];
pbit__lut #(16'h6666) offset1_logic (offset1, {position1, position1, position1, negative});
assign position1 = position[1];
assign offset0 = folded[0];
assign segment = folded[8:4];
assign folded = negative ? mirrored : position;
assign mirrored = position ^ 9'd511;
assign position = x[8:0];
assign negative = x[9];

endmodule

// One 4-input table. As a module of its own it stays one LUT: synthesis would make a larger network of these.
/* verilator lint_off DECLFILENAME */
(* keep_hierarchy = "yes", syn_hier = "hard" *)
module pbit__lut #(parameter [15:0] TRUTH = 16'h0000) (output wire y, input wire [3:0] address);
wire [15:0] shifted = TRUTH >> address;
assign y = shifted[0];
endmodule

/* verilator lint_restore */
