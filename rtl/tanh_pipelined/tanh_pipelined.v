// Module tanh_pipelined: y = (exp(x) - exp(-x)) / (exp(x) + exp(-x))
//   input x      s10f7, -4 to 3.9921875 in steps of 0.0078125
//   output y     s10f9, -1 to 0.998046875 in steps of 0.001953125
//   method       pwl: 32 linear segments, folded by symmetry
//   latency      3 clocks from x to y
//   worst error  0.0019224 (0.9843 steps), checked on every input
//
// Generated with MyHDL by:
//   hwneuron build tanh --in s10f7 --out s10f9 --method pwl --stages 3 --name tanh_pipelined

// Some bits go unread, a port may be named as a C++ keyword is, and there is no delay that would need a timescale.
/* verilator lint_save */
/* verilator lint_off UNUSED */
/* verilator lint_off SYMRSVDWORD */
/* verilator lint_off TIMESCALEMOD */

module tanh_pipelined (
    input wire clk,
    input wire rst,
    input wire signed [9:0] x,
    output wire signed [9:0] y
);

wire [8:0] position;
wire [8:0] mirrored;
wire [0:0] negative;
wire [8:0] folded;
wire [0:0] position1;
wire [0:0] offset1;
wire [0:0] position2;
wire [0:0] offset2;
wire [0:0] position3;
wire [0:0] offset3;
wire [4:0] segment;
reg signed [11:0] base;
reg [5:0] slope;
wire [0:0] offset0;
wire [3:0] row0;
wire [3:0] first_row;
wire [4:0] row1;
wire [4:0] first_row_ahead;
wire [4:0] first_row_folded;
wire [0:0] positive;
reg [4:0] first_row_folded_stage1;
reg [0:0] positive_stage1;
wire [2:0] positive_stage1_shift;
wire [5:0] first_row_lifted;
reg [5:0] slope_stage1;
wire [4:0] row1_1;
wire [6:0] with_row1;
reg [0:0] offset1_stage1;
wire [6:0] partial1;
wire [7:0] with_row2;
reg [0:0] offset2_stage1;
wire [7:0] partial2;
reg [7:0] partial2_stage2;
reg [5:0] slope_stage2;
wire [6:0] row3;
wire [7:0] with_row3;
reg [0:0] offset3_stage1;
reg [0:0] offset3_stage2;
wire [7:0] partial3;
reg signed [11:0] base_stage1;
reg signed [11:0] base_stage2;
wire signed [8:0] partial3_signed;
wire signed [12:0] total;
wire signed [9:0] level;
wire signed [9:0] inverted;
reg signed [9:0] x_stage1;
reg signed [9:0] x_stage2;
wire [0:0] negative_1;
wire signed [9:0] unfolded;
reg signed [9:0] unfolded_stage3;

assign position = x[8:0];
assign mirrored = position ^ 9'd511;
assign negative = x[9];
assign folded = negative ? mirrored : position;
assign position1 = position[1];
tanh_pipelined__lut #(16'h6666) offset1_logic (offset1, {position1, position1, position1, negative});
assign position2 = position[2];
tanh_pipelined__lut #(16'h6666) offset2_logic (offset2, {position2, position2, position2, negative});
assign position3 = position[3];
tanh_pipelined__lut #(16'h6666) offset3_logic (offset3, {position3, position3, position3, negative});
assign segment = folded[8:4];

always @(segment) begin: base_logic
    case (segment)
        5'd0: base = -12'sd2;
        5'd1: base = 12'sd252;
        5'd2: base = 12'sd500;
        5'd3: base = 12'sd734;
        5'd4: base = 12'sd947;
        5'd5: base = 12'sd1134;
        5'd6: base = 12'sd1298;
        5'd7: base = 12'sd1442;
        5'd8: base = 12'sd1558;
        5'd9: base = 12'sd1656;
        5'd10: base = 12'sd1736;
        5'd11: base = 12'sd1802;
        5'd12: base = 12'sd1852;
        5'd13: base = 12'sd1892;
        5'd14: base = 12'sd1922;
        5'd15: base = 12'sd1952;
        5'd16: base = 12'sd1972;
        5'd17: base = 12'sd1986;
        5'd18: base = 12'sd2000;
        5'd19: base = 12'sd2012;
        5'd20: base = 12'sd2020;
        5'd21: base = 12'sd2024;
        5'd22: base = 12'sd2028;
        5'd23: base = 12'sd2032;
        5'd24: base = 12'sd2036;
        5'd25: base = 12'sd2040;
        5'd26: base = 12'sd2040;
        5'd27: base = 12'sd2040;
        5'd28: base = 12'sd2040;
        5'd29: base = 12'sd2040;
        5'd30: base = 12'sd2040;
        default: base = 12'sd2040;
    endcase
end

always @(segment) begin: slope_logic
    case (segment)
        5'd0: slope = 6'd63;
        5'd1: slope = 6'd62;
        5'd2: slope = 6'd58;
        5'd3: slope = 6'd53;
        5'd4: slope = 6'd47;
        5'd5: slope = 6'd42;
        5'd6: slope = 6'd36;
        5'd7: slope = 6'd29;
        5'd8: slope = 6'd24;
        5'd9: slope = 6'd20;
        5'd10: slope = 6'd16;
        5'd11: slope = 6'd12;
        5'd12: slope = 6'd10;
        5'd13: slope = 6'd8;
        5'd14: slope = 6'd8;
        5'd15: slope = 6'd5;
        5'd16: slope = 6'd4;
        5'd17: slope = 6'd4;
        5'd18: slope = 6'd3;
        5'd19: slope = 6'd2;
        5'd20: slope = 6'd0;
        5'd21: slope = 6'd0;
        5'd22: slope = 6'd0;
        5'd23: slope = 6'd0;
        5'd24: slope = 6'd0;
        5'd25: slope = 6'd0;
        5'd26: slope = 6'd0;
        5'd27: slope = 6'd0;
        5'd28: slope = 6'd0;
        5'd29: slope = 6'd0;
        5'd30: slope = 6'd0;
        default: slope = 6'd0;
    endcase
end

assign offset0 = folded[0];
assign row0 = slope[5:2];
assign first_row = offset0 ? row0 : 4'd0;
assign row1 = slope[5:1];
assign first_row_ahead = offset0 ? row1 : {1'd0, row0};
assign first_row_folded = negative ? first_row_ahead : {1'd0, first_row};
assign positive = negative ^ 1'd1;
assign positive_stage1_shift = {positive_stage1, 2'd0};
assign first_row_lifted = {1'd0, first_row_folded_stage1} + {3'd0, positive_stage1_shift};
assign row1_1 = slope_stage1[5:1];
assign with_row1 = {1'd0, first_row_lifted} + {2'd0, row1_1};
assign partial1 = offset1_stage1 ? with_row1 : {1'd0, first_row_lifted};
assign with_row2 = {1'd0, partial1} + {2'd0, slope_stage1};
assign partial2 = offset2_stage1 ? with_row2 : {1'd0, partial1};
assign row3 = {slope_stage2, 1'd0};
assign with_row3 = partial2_stage2 + {1'd0, row3};
assign partial3 = offset3_stage2 ? with_row3 : partial2_stage2;
assign partial3_signed = {1'd0, partial3};
assign total = $signed({base_stage2[11], base_stage2}) + $signed({{4{partial3_signed[8]}}, partial3_signed});
assign level = total[11:2];
assign inverted = level ^ -10'sd1;
assign negative_1 = x_stage2[9];
assign unfolded = negative_1 ? inverted : level;

always @(posedge clk) begin: first_row_folded_stage1_logic
    if (rst) begin
        first_row_folded_stage1 <= 5'd0;
    end
    else begin
        first_row_folded_stage1 <= first_row_folded;
    end
end

always @(posedge clk) begin: positive_stage1_logic
    if (rst) begin
        positive_stage1 <= 1'd1;
    end
    else begin
        positive_stage1 <= positive;
    end
end

always @(posedge clk) begin: slope_stage1_logic
    if (rst) begin
        slope_stage1 <= 6'd63;
    end
    else begin
        slope_stage1 <= slope;
    end
end

always @(posedge clk) begin: offset1_stage1_logic
    if (rst) begin
        offset1_stage1 <= 1'd0;
    end
    else begin
        offset1_stage1 <= offset1;
    end
end

always @(posedge clk) begin: offset2_stage1_logic
    if (rst) begin
        offset2_stage1 <= 1'd0;
    end
    else begin
        offset2_stage1 <= offset2;
    end
end

always @(posedge clk) begin: partial2_stage2_logic
    if (rst) begin
        partial2_stage2 <= 8'd4;
    end
    else begin
        partial2_stage2 <= partial2;
    end
end

always @(posedge clk) begin: slope_stage2_logic
    if (rst) begin
        slope_stage2 <= 6'd63;
    end
    else begin
        slope_stage2 <= slope_stage1;
    end
end

always @(posedge clk) begin: offset3_stage1_logic
    if (rst) begin
        offset3_stage1 <= 1'd0;
    end
    else begin
        offset3_stage1 <= offset3;
    end
end

always @(posedge clk) begin: offset3_stage2_logic
    if (rst) begin
        offset3_stage2 <= 1'd0;
    end
    else begin
        offset3_stage2 <= offset3_stage1;
    end
end

always @(posedge clk) begin: base_stage1_logic
    if (rst) begin
        base_stage1 <= -12'sd2;
    end
    else begin
        base_stage1 <= base;
    end
end

always @(posedge clk) begin: base_stage2_logic
    if (rst) begin
        base_stage2 <= -12'sd2;
    end
    else begin
        base_stage2 <= base_stage1;
    end
end

always @(posedge clk) begin: x_stage1_logic
    if (rst) begin
        x_stage1 <= 10'd0;
    end
    else begin
        x_stage1 <= x;
    end
end

always @(posedge clk) begin: x_stage2_logic
    if (rst) begin
        x_stage2 <= 10'd0;
    end
    else begin
        x_stage2 <= x_stage1;
    end
end

always @(posedge clk) begin: unfolded_stage3_logic
    if (rst) begin
        unfolded_stage3 <= 10'd0;
    end
    else begin
        unfolded_stage3 <= unfolded;
    end
end

assign y = unfolded_stage3;

endmodule

// One 4-input table. As a module of its own it stays one LUT: synthesis would make a larger network of these.
/* verilator lint_off DECLFILENAME */
(* keep_hierarchy = "yes", syn_hier = "hard" *)
module tanh_pipelined__lut #(parameter [15:0] TRUTH = 16'h0000) (output wire y, input wire [3:0] address);
wire [15:0] shifted = TRUTH >> address;
assign y = shifted[0];
endmodule

/* verilator lint_restore */
