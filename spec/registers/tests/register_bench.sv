// Plays the generated reset and access tests, named by +tests=FILE, against the register block.
module register_bench;
  logic clk = 0;
  logic rst = 1;
  logic select = 0;
  logic enable = 0;
  logic is_write = 0;
  logic [31:0] address = 0;
  logic [31:0] write_data = 0;
  logic [31:0] read_data;
  logic ready;
  vnpu_registers_pkg::vnpu__in_t from_hardware;  // left at zero

  vnpu_registers registers (
      .clk,
      .rst,
      .s_apb_psel(select),
      .s_apb_penable(enable),
      .s_apb_pwrite(is_write),
      .s_apb_pprot('0),
      .s_apb_paddr(address[12:0]),
      .s_apb_pwdata(write_data),
      .s_apb_pstrb('1),
      .s_apb_pready(ready),
      .s_apb_prdata(read_data),
      .s_apb_pslverr(),
      .hwif_in(from_hardware),
      .hwif_out()
  );

  always #1 clk = ~clk;

  task automatic transfer(input logic writes, output logic [31:0] data);
    @(negedge clk);
    is_write = writes;
    select = 1;
    @(negedge clk);
    enable = 1;
    while (!ready) @(negedge clk);
    data = read_data;
    @(negedge clk);
    select = 0;
    enable = 0;
  endtask

  initial begin
    string path, name, kind;
    logic [31:0] mask, expected, data;
    int file, steps, failures;
    if (!$value$plusargs("tests=%s", path)) $fatal(1, "give +tests=FILE");
    file = $fopen(path, "r");
    repeat (2) @(negedge clk);
    rst = 0;
    while ($fscanf(file, "%s %s %h %h %h %h", name, kind, address, write_data, mask, expected) == 6)
    begin
      if (kind == "write") transfer(1, data);
      transfer(0, data);
      steps++;
      if ((data & mask) != expected) begin
        failures++;
        $display("%s: read %h, expected %h", name, data & mask, expected);
      end
    end
    $display("%0d steps, %0d failures", steps, failures);
    $finish;
  end
endmodule
