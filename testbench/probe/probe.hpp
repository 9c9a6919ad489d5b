#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "hw_models/common/fault_injector.hpp"
#include "hw_models/common/observer.hpp"
#include "hw_models/cpu/cpu_observer.hpp"

// How checkers, traces, fault injection and the debugger meet a platform. Free of SystemC.

namespace vnpu::testbench {

inline constexpr std::int64_t kMicrosecondPs = 1'000'000;
inline constexpr std::int64_t kMillisecondPs = 1000 * kMicrosecondPs;

/// Takes an instrument's output, piece by piece.
using TextSink = std::function<void(std::string_view)>;

struct CpuState {
  std::uint32_t pc = 0;                       // during a load or store, of that instruction
  std::array<std::uint32_t, 32> registers{};  // x0 to x31
  bool timer_armed = false;                   // the timer has a deadline that is still to come
  std::uint32_t trace = 0;                    // the view's own number for the backtrace

  bool operator==(const CpuState&) const = default;
};

struct SymbolOffset {
  std::string name;
  std::uint32_t offset = 0;
};

/// Where the firmware's parts are in memory.
struct FirmwareLayout {
  struct Part {
    std::string name;
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    bool is_read_only = false;  // a function, or a segment that is not writable
  };

  std::vector<Part> objects;  // the functions and variables whose size is known
  std::vector<Part> loaded;   // what is in memory before the first instruction
};

/// A control CPU and the symbols of its firmware.
class FirmwareView {
 public:
  virtual ~FirmwareView() = default;

  [[nodiscard]] virtual CpuState state() const = 0;
  [[nodiscard]] virtual std::optional<SymbolOffset> symbol_at(std::uint32_t address) const = 0;
  [[nodiscard]] virtual std::optional<std::uint32_t> address_of(const std::string& name) const = 0;
  /// The address after each call that led to the state, innermost first. Unless the view follows
  /// calls, it is the return address register.
  [[nodiscard]] virtual std::vector<std::uint32_t> callers(const CpuState& state) const {
    const std::uint32_t address = state.registers[1];
    const std::optional<SymbolOffset> function = symbol_at(state.pc);
    const std::optional<SymbolOffset> caller = symbol_at(address - 1);
    return function && caller && function->name != caller->name ? std::vector{address}
                                                                : std::vector<std::uint32_t>{};
  }
  /// A CPU that is not RV32 puts a number of its own in `pc`, and words the place itself.
  [[nodiscard]] virtual std::optional<std::string> own_phrase(const CpuState& /*state*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual FirmwareLayout layout() const { return {}; }
  /// Once the run has ended: whether the firmware exited with a code other than 0.
  [[nodiscard]] virtual bool has_reported_failure() const { return false; }
  /// Once the run has ended: whether the platform gave it up, at a limit or after a crash.
  [[nodiscard]] virtual bool was_given_up() const { return false; }
};

/// One NPU in a running simulation. NpuProbe is the one for SystemC platforms.
class Probe {
 public:
  virtual ~Probe() = default;

  // These have no side effects on the simulation.
  [[nodiscard]] virtual std::int64_t now_ps() const = 0;
  /// Null if the driver runs on the host.
  [[nodiscard]] virtual const FirmwareView* firmware() const = 0;
  /// Nothing if this device has no such register.
  [[nodiscard]] virtual std::optional<std::uint32_t> peek(std::uint32_t offset) const = 0;
  /// At a physical address. False unless all of it could be read.
  virtual bool read_memory(std::uint64_t address, std::span<std::uint8_t> bytes) const = 0;
  [[nodiscard]] virtual std::span<const std::uint8_t> vtcm(int core = 0) const = 0;
  [[nodiscard]] virtual std::vector<hw::EngineStatus> engines() const = 0;

  // For a debugger, at any time. False unless all of it could be written.
  virtual bool write_memory(std::uint64_t /*address*/, std::span<const std::uint8_t> /*bytes*/) {
    return false;
  }
  virtual bool write_vtcm(int /*core*/, std::uint64_t /*address*/,
                          std::span<const std::uint8_t> /*bytes*/) {
    return false;
  }

  // These act on the device, so call them from an action of call_after, not from an event.
  virtual void write_register(std::uint32_t offset, std::uint32_t value) = 0;
  virtual void raise_interrupt(std::uint32_t sources) = 0;

  /// Until the action has run, the simulation has an event pending.
  virtual void call_after(std::int64_t delay_ps, std::function<void()> action) = 0;
  /// Ends the simulation, once the running process yields.
  virtual void stop() = 0;
};

enum class Ending : std::uint8_t {
  finished,  // the firmware exited
  starved,   // no event was left
  stopped,   // by Probe::stop
  given_up,  // the platform ended the run before the firmware did
};

/// From a function that runs a simulation, if Probe::stop has left it without a result.
class RunStopped : public std::runtime_error {
 public:
  RunStopped() : std::runtime_error("a checker or the debugger stopped the simulation") {}
};

/// Something that watches one simulation.
class Instrument : public hw::Observer, public hw::CpuObserver {
 public:
  /// During elaboration. The probe lasts until finish has returned.
  void attach(Probe& probe) { probe_ = &probe; }

  /// The one core whose events it wants, if not those of all. It gets none if there is no such
  /// core.
  [[nodiscard]] virtual std::optional<int> watched_core() const { return std::nullopt; }

  /// At time 0, before any event.
  virtual void start() {}

  /// The device can still be looked at, but time has ended.
  virtual void finish(Ending /*ending*/) {}

  /// At most one instrument of a simulation may have one.
  virtual hw::FaultInjector* fault_injector() { return nullptr; }

 protected:
  [[nodiscard]] Probe& probe() const { return *probe_; }

 private:
  Probe* probe_ = nullptr;
};

}  // namespace vnpu::testbench
