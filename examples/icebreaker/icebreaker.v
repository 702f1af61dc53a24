// The iris classifier behind a serial port: a flower's bytes in, its class out. 8 data bits, no parity, 1 stop bit.

module icebreaker (input wire clk, input wire rx, output wire tx);

localparam CLOCK_HZ = 12_000_000, BAUD = 115_200;
localparam BIT_CLOCKS = CLOCK_HZ / BAUD;
localparam PAUSE_CLOCKS = CLOCK_HZ / 200;  // 5 ms

// Configuration clears every register, so this counts the first clocks.
reg [8:0] age = 0;
wire awake = age[8];
always @(posedge clk) if (!awake) age <= age + 1'b1;

// rx follows the host's clock, so it passes two registers first.
reg [1:0] synchroniser = 2'b11;
wire line = synchroniser[1];
always @(posedge clk) synchroniser <= {synchroniser[0], rx};

// After a lost byte, every later flower would be out of step. A pause resets the core, which drops half a flower.
reg [$clog2(PAUSE_CLOCKS + 1)-1:0] quiet = 0;
reg running = 0;
always @(posedge clk) begin
    if (!line) quiet <= 0;
    else if (quiet != PAUSE_CLOCKS) quiet <= quiet + 1'b1;
    running <= awake && quiet != PAUSE_CLOCKS;
end

wire [7:0] in_data, out_data;
wire in_valid, in_ready, out_valid, out_ready;

uart_receiver #(BIT_CLOCKS) receiver (
    .clk(clk), .reset(!awake), .line(line), .data(in_data), .valid(in_valid), .ready(in_ready)
);

iris core (
    .aclk(clk), .aresetn(running),
    .s_axis_tdata(in_data), .s_axis_tvalid(in_valid), .s_axis_tready(in_ready), .s_axis_tlast(1'b0),
    .m_axis_tdata(out_data), .m_axis_tvalid(out_valid), .m_axis_tready(out_ready), .m_axis_tlast()
);

uart_transmitter #(BIT_CLOCKS) transmitter (
    .clk(clk), .reset(!awake), .line(tx), .data(out_data), .valid(out_valid), .ready(out_ready)
);

endmodule
