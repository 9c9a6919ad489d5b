#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hw_models/cpu/cpu.hpp"
#include "testbench/boot/gdb_connection.hpp"

namespace vnpu::testbench {

/// Serves one gdb. The whole simulation stands still while the CPU is stopped. Memory and device
/// registers are reached by debug transport, so looking changes nothing.
class GdbStub : public hw::CpuDebugger {
 public:
  /// The CPU starts out stopped. `kill` should end the simulation.
  GdbStub(GdbConnection& connection, hw::Cpu& cpu, std::function<void()> kill);

  bool before_instruction() override;

  // Once the simulation has ended.
  void report_exit(int32_t code);
  /// Shows the message, and lets the user look around until they continue or leave.
  void report_failure(const std::string& message);

 private:
  /// A breakpoint or a watchpoint.
  struct Point {
    char type;  // as in a Z packet: '0' and '1' break; '2' watches writes, '3' reads, '4' both
    uint32_t address;
    uint32_t bytes;

    bool operator==(const Point&) const = default;
  };

  std::optional<std::string> reason_to_stop();
  std::optional<std::string> watchpoint_hit();
  void stop(const std::string& reason);
  void serve();
  std::string answer(std::string_view packet);
  std::string read_register(uint32_t number);
  bool write_register(uint32_t number, std::string_view digits);
  std::string read_memory(uint32_t address, uint32_t bytes);

  GdbConnection& connection_;
  hw::Cpu& cpu_;
  std::function<void()> kill_;
  std::vector<Point> points_;
  std::string last_stop_ = "S05";
  uint32_t instructions_ = 0;
  bool attached_ = true;
  bool started_ = false;
  bool stepping_ = false;
};

}  // namespace vnpu::testbench
