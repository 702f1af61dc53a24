// Module xor_gate: a 2-2-1 network (step) that gives its scores
//   input x0     u1f0, 0 to 1 in steps of 1
//   input x1     u1f0, 0 to 1 in steps of 1
//   output y     u1f0, 0 to 1 in steps of 1
//   method       search: a width for each signal, and weights of few signed digits
//   timing       fully parallel, combinational
//   target       an error within 0.01 on 99.9% of unseen rows; this is statistical, and no proof
//   error        within 0 on 99.9% of 100,000 fresh uniform rows; worst 0, RMS 0
//
// Generated with MyHDL by:
//   hwneuron build '<network>' --in u1f0 --name xor_gate

// Some bits go unread, a port may be named as a C++ keyword is, and there is no delay that would need a timescale.
/* verilator lint_save */
/* verilator lint_off UNUSED */
/* verilator lint_off SYMRSVDWORD */
/* verilator lint_off TIMESCALEMOD */

module xor_gate (
    input wire [0:0] x0,
    input wire [0:0] x1,
    output wire [0:0] y
);

// After the declarations, the statements run from the outputs back to the inputs.
wire [2:0] shared_1;
wire [3:0] shared_shift;
wire signed [3:0] layer0_sum0_difference;
wire signed [1:0] layer0_sum0;
wire [0:0] layer0_sum0_wrap;
wire [0:0] layer0_neuron0;
wire signed [3:0] layer0_sum1_difference;
wire signed [1:0] layer0_sum1;
wire [0:0] layer0_sum1_wrap;
wire [0:0] layer0_neuron1;
wire [0:0] fixed;
wire [2:0] layer1_sum0_minus;
wire [2:0] layer0_neuron0_shift;
wire [3:0] layer1_sum0_minus_shift;
wire signed [3:0] layer1_sum0_difference;
wire signed [1:0] layer1_sum0;
wire [0:0] layer1_sum0_wrap;
wire [0:0] layer1_neuron0;

assign y = layer1_neuron0;
assign layer1_neuron0 = layer1_sum0_wrap ^ 1'd1;
assign layer1_sum0_wrap = layer1_sum0[1];
assign layer1_sum0 = layer1_sum0_difference[3:2];
assign layer1_sum0_difference = {1'd0, layer0_neuron0_shift} - layer1_sum0_minus_shift;
assign layer1_sum0_minus_shift = {layer1_sum0_minus, 1'd0};
assign layer0_neuron0_shift = {layer0_neuron0, 2'd0};
assign layer1_sum0_minus = {1'd0, layer0_neuron1, 1'd0} + {1'd0, fixed, 1'd0};
assign fixed = 1'd1;
assign layer0_neuron1 = layer0_sum1_wrap ^ 1'd1;
assign layer0_sum1_wrap = layer0_sum1[1];
assign layer0_sum1 = layer0_sum1_difference[3:2];
assign layer0_sum1_difference = shared_shift - 4'd8;
assign layer0_neuron0 = layer0_sum0_wrap ^ 1'd1;
assign layer0_sum0_wrap = layer0_sum0[1];
assign layer0_sum0 = layer0_sum0_difference[3:2];
assign layer0_sum0_difference = shared_shift - 4'd4;
assign shared_shift = {shared_1, 1'd0};
assign shared_1 = {1'd0, x0, 1'd0} + {1'd0, x1, 1'd0};

endmodule

/* verilator lint_restore */
