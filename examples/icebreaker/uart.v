// A serial port with a valid/ready handshake on each side: 8 data bits, no parity, 1 stop bit.

// A byte with no stop bit is dropped, and so is one that ends before the last was taken.
module uart_receiver #(parameter BIT_CLOCKS = 104) (
    input wire clk, input wire reset, input wire line, output reg [7:0] data, output reg valid, input wire ready
);

reg [$clog2(BIT_CLOCKS)-1:0] timer;
reg [3:0] left;  // samples still to take: the start bit, the data and the stop bit
reg [7:0] bits;
reg was_high;

always @(posedge clk) begin
    was_high <= line;
    if (ready) valid <= 0;
    if (reset) begin
        left <= 0;
        valid <= 0;
        data <= 0;
    end else if (left == 0) begin
        timer <= BIT_CLOCKS / 2 - 1;  // to the middle of the start bit
        if (was_high && !line) left <= 10;
    end else if (timer != 0) begin
        timer <= timer - 1'b1;
    end else begin
        timer <= BIT_CLOCKS - 1;
        left <= left == 10 && line ? 4'd0 : left - 1'b1;  // a glitch is no start bit
        bits <= {line, bits[7:1]};
        if (left == 1 && line && (ready || !valid)) begin
            data <= bits;
            valid <= 1;
        end
    end
end

endmodule

module uart_transmitter #(parameter BIT_CLOCKS = 104) (
    input wire clk, input wire reset, output wire line, input wire [7:0] data, input wire valid, output wire ready
);

reg [$clog2(BIT_CLOCKS)-1:0] timer;
reg [3:0] left;
reg [8:0] bits = ~9'b0;  // the line idles high, from the start

assign line = bits[0];
assign ready = left == 0;

always @(posedge clk) begin
    if (reset) begin
        left <= 0;
        bits <= ~9'b0;
    end else if (ready) begin
        timer <= BIT_CLOCKS - 1;
        if (valid) begin
            left <= 10;
            bits <= {data, 1'b0};
        end
    end else if (timer != 0) begin
        timer <= timer - 1'b1;
    end else begin
        timer <= BIT_CLOCKS - 1;
        left <= left - 1'b1;
        bits <= {1'b1, bits[8:1]};
    end
end

endmodule
