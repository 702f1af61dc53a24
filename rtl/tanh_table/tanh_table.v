// Module tanh_table: y = (exp(x) - exp(-x)) / (exp(x) + exp(-x))
//   input x      s8f5, -4 to 3.96875 in steps of 0.03125
//   output y     s8f7, -1 to 0.9921875 in steps of 0.0078125
//   method       table: 256 entries, correctly rounded
//   latency      combinational
//   worst error  0.0038826 (0.497 steps), checked on every input
//
// Generated with MyHDL by:
//   hwneuron build tanh --in s8f5 --out s8f7 --method table --name tanh_table

// Some bits go unread, a port may be named as a C++ keyword is, and there is no delay that would need a timescale.
/* verilator lint_save */
/* verilator lint_off UNUSED */
/* verilator lint_off SYMRSVDWORD */
/* verilator lint_off TIMESCALEMOD */

module tanh_table (
    input wire signed [7:0] x,
    output wire signed [7:0] y
);

// After the declarations, the statements run from the outputs back to the inputs.
wire [7:0] address;
reg signed [7:0] entry;

assign y = entry;

always @(address) begin: entry_logic
    case (address)
        8'd0: entry = 8'sd0;
        8'd1: entry = 8'sd4;
        8'd2: entry = 8'sd8;
        8'd3: entry = 8'sd12;
        8'd4: entry = 8'sd16;
        8'd5: entry = 8'sd20;
        8'd6: entry = 8'sd24;
        8'd7: entry = 8'sd28;
        8'd8: entry = 8'sd31;
        8'd9: entry = 8'sd35;
        8'd10: entry = 8'sd39;
        8'd11: entry = 8'sd42;
        8'd12: entry = 8'sd46;
        8'd13: entry = 8'sd49;
        8'd14: entry = 8'sd53;
        8'd15: entry = 8'sd56;
        8'd16: entry = 8'sd59;
        8'd17: entry = 8'sd62;
        8'd18: entry = 8'sd65;
        8'd19: entry = 8'sd68;
        8'd20: entry = 8'sd71;
        8'd21: entry = 8'sd74;
        8'd22: entry = 8'sd76;
        8'd23: entry = 8'sd79;
        8'd24: entry = 8'sd81;
        8'd25: entry = 8'sd84;
        8'd26: entry = 8'sd86;
        8'd27: entry = 8'sd88;
        8'd28: entry = 8'sd90;
        8'd29: entry = 8'sd92;
        8'd30: entry = 8'sd94;
        8'd31: entry = 8'sd96;
        8'd32: entry = 8'sd97;
        8'd33: entry = 8'sd99;
        8'd34: entry = 8'sd101;
        8'd35: entry = 8'sd102;
        8'd36: entry = 8'sd104;
        8'd37: entry = 8'sd105;
        8'd38: entry = 8'sd106;
        8'd39: entry = 8'sd107;
        8'd40: entry = 8'sd109;
        8'd41: entry = 8'sd110;
        8'd42: entry = 8'sd111;
        8'd43: entry = 8'sd112;
        8'd44: entry = 8'sd113;
        8'd45: entry = 8'sd113;
        8'd46: entry = 8'sd114;
        8'd47: entry = 8'sd115;
        8'd48: entry = 8'sd116;
        8'd49: entry = 8'sd117;
        8'd50: entry = 8'sd117;
        8'd51: entry = 8'sd118;
        8'd52: entry = 8'sd118;
        8'd53: entry = 8'sd119;
        8'd54: entry = 8'sd120;
        8'd55: entry = 8'sd120;
        8'd56: entry = 8'sd120;
        8'd57: entry = 8'sd121;
        8'd58: entry = 8'sd121;
        8'd59: entry = 8'sd122;
        8'd60: entry = 8'sd122;
        8'd61: entry = 8'sd122;
        8'd62: entry = 8'sd123;
        8'd63: entry = 8'sd123;
        8'd64: entry = 8'sd123;
        8'd65: entry = 8'sd124;
        8'd66: entry = 8'sd124;
        8'd67: entry = 8'sd124;
        8'd68: entry = 8'sd124;
        8'd69: entry = 8'sd125;
        8'd70: entry = 8'sd125;
        8'd71: entry = 8'sd125;
        8'd72: entry = 8'sd125;
        8'd73: entry = 8'sd125;
        8'd74: entry = 8'sd126;
        8'd75: entry = 8'sd126;
        8'd76: entry = 8'sd126;
        8'd77: entry = 8'sd126;
        8'd78: entry = 8'sd126;
        8'd79: entry = 8'sd126;
        8'd80: entry = 8'sd126;
        8'd81: entry = 8'sd126;
        8'd82: entry = 8'sd126;
        8'd83: entry = 8'sd127;
        8'd84: entry = 8'sd127;
        8'd85: entry = 8'sd127;
        8'd86: entry = 8'sd127;
        8'd87: entry = 8'sd127;
        8'd88: entry = 8'sd127;
        8'd89: entry = 8'sd127;
        8'd90: entry = 8'sd127;
        8'd91: entry = 8'sd127;
        8'd92: entry = 8'sd127;
        8'd93: entry = 8'sd127;
        8'd94: entry = 8'sd127;
        8'd95: entry = 8'sd127;
        8'd96: entry = 8'sd127;
        8'd97: entry = 8'sd127;
        8'd98: entry = 8'sd127;
        8'd99: entry = 8'sd127;
        8'd100: entry = 8'sd127;
        8'd101: entry = 8'sd127;
        8'd102: entry = 8'sd127;
        8'd103: entry = 8'sd127;
        8'd104: entry = 8'sd127;
        8'd105: entry = 8'sd127;
        8'd106: entry = 8'sd127;
        8'd107: entry = 8'sd127;
        8'd108: entry = 8'sd127;
        8'd109: entry = 8'sd127;
        8'd110: entry = 8'sd127;
        8'd111: entry = 8'sd127;
        8'd112: entry = 8'sd127;
        8'd113: entry = 8'sd127;
        8'd114: entry = 8'sd127;
        8'd115: entry = 8'sd127;
        8'd116: entry = 8'sd127;
        8'd117: entry = 8'sd127;
        8'd118: entry = 8'sd127;
        8'd119: entry = 8'sd127;
        8'd120: entry = 8'sd127;
        8'd121: entry = 8'sd127;
        8'd122: entry = 8'sd127;
        8'd123: entry = 8'sd127;
        8'd124: entry = 8'sd127;
        8'd125: entry = 8'sd127;
        8'd126: entry = 8'sd127;
        8'd127: entry = 8'sd127;
        8'd128: entry = 8'sh80;
        8'd129: entry = 8'sh80;
        8'd130: entry = 8'sh80;
        8'd131: entry = 8'sh80;
        8'd132: entry = 8'sh80;
        8'd133: entry = 8'sh80;
        8'd134: entry = 8'sh80;
        8'd135: entry = 8'sh80;
        8'd136: entry = 8'sh80;
        8'd137: entry = 8'sh80;
        8'd138: entry = 8'sh80;
        8'd139: entry = 8'sh80;
        8'd140: entry = 8'sh80;
        8'd141: entry = 8'sh80;
        8'd142: entry = 8'sh80;
        8'd143: entry = 8'sh80;
        8'd144: entry = 8'sh80;
        8'd145: entry = 8'sh80;
        8'd146: entry = 8'sh80;
        8'd147: entry = 8'sh80;
        8'd148: entry = 8'sh80;
        8'd149: entry = 8'sh80;
        8'd150: entry = 8'sh80;
        8'd151: entry = 8'sh80;
        8'd152: entry = 8'sh80;
        8'd153: entry = 8'sh80;
        8'd154: entry = 8'sh80;
        8'd155: entry = 8'sh80;
        8'd156: entry = 8'sh80;
        8'd157: entry = -8'sd127;
        8'd158: entry = -8'sd127;
        8'd159: entry = -8'sd127;
        8'd160: entry = -8'sd127;
        8'd161: entry = -8'sd127;
        8'd162: entry = -8'sd127;
        8'd163: entry = -8'sd127;
        8'd164: entry = -8'sd127;
        8'd165: entry = -8'sd127;
        8'd166: entry = -8'sd127;
        8'd167: entry = -8'sd127;
        8'd168: entry = -8'sd127;
        8'd169: entry = -8'sd127;
        8'd170: entry = -8'sd127;
        8'd171: entry = -8'sd127;
        8'd172: entry = -8'sd127;
        8'd173: entry = -8'sd127;
        8'd174: entry = -8'sd126;
        8'd175: entry = -8'sd126;
        8'd176: entry = -8'sd126;
        8'd177: entry = -8'sd126;
        8'd178: entry = -8'sd126;
        8'd179: entry = -8'sd126;
        8'd180: entry = -8'sd126;
        8'd181: entry = -8'sd126;
        8'd182: entry = -8'sd126;
        8'd183: entry = -8'sd125;
        8'd184: entry = -8'sd125;
        8'd185: entry = -8'sd125;
        8'd186: entry = -8'sd125;
        8'd187: entry = -8'sd125;
        8'd188: entry = -8'sd124;
        8'd189: entry = -8'sd124;
        8'd190: entry = -8'sd124;
        8'd191: entry = -8'sd124;
        8'd192: entry = -8'sd123;
        8'd193: entry = -8'sd123;
        8'd194: entry = -8'sd123;
        8'd195: entry = -8'sd122;
        8'd196: entry = -8'sd122;
        8'd197: entry = -8'sd122;
        8'd198: entry = -8'sd121;
        8'd199: entry = -8'sd121;
        8'd200: entry = -8'sd120;
        8'd201: entry = -8'sd120;
        8'd202: entry = -8'sd120;
        8'd203: entry = -8'sd119;
        8'd204: entry = -8'sd118;
        8'd205: entry = -8'sd118;
        8'd206: entry = -8'sd117;
        8'd207: entry = -8'sd117;
        8'd208: entry = -8'sd116;
        8'd209: entry = -8'sd115;
        8'd210: entry = -8'sd114;
        8'd211: entry = -8'sd113;
        8'd212: entry = -8'sd113;
        8'd213: entry = -8'sd112;
        8'd214: entry = -8'sd111;
        8'd215: entry = -8'sd110;
        8'd216: entry = -8'sd109;
        8'd217: entry = -8'sd107;
        8'd218: entry = -8'sd106;
        8'd219: entry = -8'sd105;
        8'd220: entry = -8'sd104;
        8'd221: entry = -8'sd102;
        8'd222: entry = -8'sd101;
        8'd223: entry = -8'sd99;
        8'd224: entry = -8'sd97;
        8'd225: entry = -8'sd96;
        8'd226: entry = -8'sd94;
        8'd227: entry = -8'sd92;
        8'd228: entry = -8'sd90;
        8'd229: entry = -8'sd88;
        8'd230: entry = -8'sd86;
        8'd231: entry = -8'sd84;
        8'd232: entry = -8'sd81;
        8'd233: entry = -8'sd79;
        8'd234: entry = -8'sd76;
        8'd235: entry = -8'sd74;
        8'd236: entry = -8'sd71;
        8'd237: entry = -8'sd68;
        8'd238: entry = -8'sd65;
        8'd239: entry = -8'sd62;
        8'd240: entry = -8'sd59;
        8'd241: entry = -8'sd56;
        8'd242: entry = -8'sd53;
        8'd243: entry = -8'sd49;
        8'd244: entry = -8'sd46;
        8'd245: entry = -8'sd42;
        8'd246: entry = -8'sd39;
        8'd247: entry = -8'sd35;
        8'd248: entry = -8'sd31;
        8'd249: entry = -8'sd28;
        8'd250: entry = -8'sd24;
        8'd251: entry = -8'sd20;
        8'd252: entry = -8'sd16;
        8'd253: entry = -8'sd12;
        8'd254: entry = -8'sd8;
        default: entry = -8'sd4;
    endcase
end

assign address = x;

endmodule

/* verilator lint_restore */
