#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hw_models/cpu/cpu_debugger.hpp"
#include "testbench/boot/gdb_connection.hpp"
#include "testbench/debugger/debugger.hpp"

// The server behind --gdb.

namespace vnpu::hw {
class Cpu;
}

namespace vnpu::testbench {

/// Serves one gdb. It is a Debugger whose console is gdb's `monitor`, and which also stops for the
/// CPU. The whole simulation stands still while it is stopped. Memory and device registers are
/// reached by debug transport, so looking changes nothing.
class GdbStub : public Debugger, public hw::CpuDebugger {
 public:
  /// Port 0 takes any that is free.
  GdbStub(uint16_t port, std::function<void(uint16_t port)> on_listening);

  /// For each simulation, whose CPU starts out stopped. The first call waits for gdb.
  void take_control(hw::Cpu& cpu);
  /// Stops if the user has pressed Ctrl-C. Call it at moments that a replay repeats.
  void poll();

  // Once the simulation has ended.
  void report_exit(int32_t code);
  /// Shows the message, and lets the user look around until they continue or leave.
  void report_failure(const std::string& message);

  bool before_instruction() override;
  void found(const std::string& check, const std::string& text, bool is_fatal) override;
  void start() override;
  void finish(Ending ending) override;
  void command_issued(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void memory_accessed(const hw::MemoryAccess& access, std::int64_t cycle) override;

 private:
  /// A breakpoint or a watchpoint.
  struct Point {
    char type;  // as in a Z packet: '0' and '1' break; '2' watches writes, '3' reads, '4' both
    uint32_t address;
    uint32_t bytes;

    [[nodiscard]] bool watches(uint64_t first, uint64_t count, bool is_write) const;
    [[nodiscard]] std::string stop_reply(uint64_t accessed) const;
    bool operator==(const Point&) const = default;
  };

  /// The run from one stop to the next.
  struct Leg {
    std::vector<Point> points;
    std::optional<uint64_t> steps_from;  // the instructions executed before a single step
    uint64_t interrupted_at = 0;         // the number of the poll that found Ctrl-C
  };

  /// A write of the NPU's to a watched place, which has yet to land.
  struct Landing {
    Point point;
    std::vector<uint8_t> before;
    std::string description;
    int64_t sent_ps = 0;
  };

  struct Progress {
    bool started = false;
    uint64_t instructions = 0;
    uint64_t device_events = 0;
    uint64_t polls = 0;
    std::vector<Point> awaited;
  };

  enum class Owed : uint8_t { nothing, stop_reply, monitor_reply };

  void halt(const std::string& reply, History::Stop stop = History::Stop::landmark);
  void halt_for_device(const Point& point, const std::string& description);
  void check_cpu_watchpoints();
  void await_landing(const Landing& landing);
  [[nodiscard]] std::vector<uint8_t> contents_of(const Point& point) const;
  void count_device_event();
  void show(std::string_view text);
  void conclude(const std::string& last_reply);

  std::string next_command();
  void begin_leg(bool is_step);
  std::string answer(std::string_view packet);

  uint16_t port_;
  std::function<void(uint16_t)> on_listening_;
  std::optional<GdbConnection> connection_;
  hw::Cpu* cpu_ = nullptr;
  std::vector<Point> points_;  // as gdb has set them
  std::shared_ptr<Leg> leg_;
  Progress progress_;
  Owed owed_ = Owed::nothing;
  std::string reply_;  // why it has stopped
  bool stopped_by_device_ = false;
  bool attached_ = true;
};

}  // namespace vnpu::testbench
