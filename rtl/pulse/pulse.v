// Module pulse: a pulse with probability (x - low)/(high - low)
//   input x      u17f16, 0 to 1.999984741 in steps of 1.525878906e-05
//   output y     u1f0, 0 to 1 in steps of 1
//   method       lfsr: Fibonacci LFSR x^31 + x^25 + x^24 + x^17 + 1, 17 shifts a clock
//   timing       one slot a clock, in the same clock
//   error        none in the mean output, for every input
//
// Generated with MyHDL by:
//   hwneuron build pulse

// Some bits go unread, a port may be named as a C++ keyword is, and there is no delay that would need a timescale.
/* verilator lint_save */
/* verilator lint_off UNUSED */
/* verilator lint_off SYMRSVDWORD */
/* verilator lint_off TIMESCALEMOD */

module pulse #(
    parameter integer STREAM = 0  // instances with different values are independent
) (
    input wire clk,
    input wire rst,
    input wire [16:0] x,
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

localparam [30:0] LFSR0_FIRST = STREAM == 0 ? 31'd36547005 : stream_state31(stream_times31(31'd42161392, stream_jump31));

// After the declarations, the statements run from the outputs back to the inputs.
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
wire [15:0] lfsr0_noise;
wire [17:0] trial;
wire [1:0] carry;
wire [0:0] fired;
wire [30:0] lfsr0_start;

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
assign carry = trial[17:16];
assign trial = {1'd0, x} + {2'd0, lfsr0_noise};
assign lfsr0_noise = lfsr0[30:15];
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

endmodule

/* verilator lint_restore */
