#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cmake/testing/simulation.hpp"
#include "hw_models/npu/npu.hpp"
#include "hw_models/tlm/protocol_checker.hpp"
#include "spec/commands/codec.hpp"

// What the tests of the whole NPU share: a memory, a register-level driver and sample commands.

namespace vnpu::hw::test {

/// Every clock of a rig runs at 1 GHz, so a cycle is a nanosecond.
inline constexpr std::int64_t kLatency = 100;

// Where a rig keeps things in its memory.
inline constexpr std::int64_t kRing = 0x1000;
inline constexpr std::int64_t kCompletions = 0x2000;
inline constexpr std::int64_t kArguments = 0x3000;
inline constexpr std::int64_t kContext = 0x4000;
inline constexpr std::int64_t kDescriptors = 0x5000;
inline constexpr std::int64_t kTables = 0x8000;
inline constexpr std::int64_t kCommands = 0x10000;
inline constexpr std::int64_t kInput = 0x100000;
inline constexpr std::int64_t kOutput = 0x200000;
inline constexpr std::int64_t kMemoryBytes = 0x400000;
inline constexpr std::uint32_t kRingEntries = 4;

/// The ways in which the base protocol lets a target answer.
enum class Style : std::uint8_t { four_phases, early_response, completed, blocking, blocking_dmi };

/// Answers every request kLatency after it arrives, and fails those beyond its end.
class FixedLatencyMemory : public sc_core::sc_module {
 public:
  FixedLatencyMemory(const sc_core::sc_module_name& name, Style style);

  tlm_utils::simple_target_socket<FixedLatencyMemory> socket{"socket"};
  std::vector<std::uint8_t> bytes = std::vector<std::uint8_t>(kMemoryBytes);
  std::int64_t transactions = 0;
  std::int64_t protocol_errors = 0;
  std::int64_t open_responses = 0;
  sc_core::sc_time accept_time;  // between BEGIN_REQ and END_REQ, with four phases
  bool grants_dmi;
  bool knows_timing_only = true;
  bool has_debug_access = true;

 private:
  void access(tlm::tlm_generic_payload& payload);
  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  tlm::tlm_sync_enum nb_transport(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                  sc_core::sc_time& delay);
  bool get_dmi(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& region);
  unsigned int debug_read(tlm::tlm_generic_payload& payload);
  void call_back();

  Style style_;
  bool accepting_ = false;
  std::multimap<sc_core::sc_time, std::pair<tlm::tlm_generic_payload*, tlm::tlm_phase>> due_;
  sc_core::sc_event wake_;
};

struct Stream {
  std::vector<std::uint8_t> bytes;

  template <typename... Typed>
  explicit Stream(const Typed&... commands) {
    add(commands...);
  }
  template <typename... Typed>
  void add(const Typed&... commands) {
    (encode(make_command(commands), bytes), ...);
  }
  [[nodiscard]] std::int64_t size() const { return std::ssize(bytes); }
};

command::DmaCopy copy_in(std::int64_t device, std::int64_t vtcm, std::int64_t bytes,
                         std::int64_t channel = 0);
command::DmaCopy copy_out(std::int64_t vtcm, std::int64_t device, std::int64_t bytes,
                          std::int64_t channel = 0);
/// u8 x i8 to u8 over 32 channels, with operands at these addresses.
inline constexpr std::int64_t kWeights = 0x10000;
inline constexpr std::int64_t kParameters = 0x18000;
inline constexpr std::int64_t kProduct = 0x20000;
command::MatrixMultiply product(std::int64_t rows, std::int64_t columns);
/// Stages and runs: `count` bytes at `to` = those at `from`, `stride` apart, plus 1.
void add_increment(Stream& stream, int unit, std::int64_t from, std::int64_t to, std::int64_t count,
                   std::int64_t stride = 1);

class Rig;

struct RigOptions {
  std::string target = "edge16";
  std::vector<std::string> settings;
  NpuOptions npu;
  Style style = Style::four_phases;
  bool boots = true;
  double clock_hz = 0;  // on the pin, from the start
  std::function<void(Rig&)> before_start;
};

/// An NPU on a fixed-latency memory, driven from outside the simulation.
class Rig : public testing::FreshSimulation, public Observer {
 public:
  struct Host : sc_core::sc_module {
    explicit Host(const sc_core::sc_module_name& name) : sc_module(name) {
      socket.register_nb_transport_bw(this, &Host::take_response);
    }
    tlm::tlm_sync_enum take_response(tlm::tlm_generic_payload& /*payload*/,
                                     tlm::tlm_phase& /*phase*/, sc_core::sc_time& /*delay*/) {
      ++responses;
      return tlm::TLM_COMPLETED;
    }

    tlm_utils::simple_initiator_socket<Host> socket{"socket"};
    int responses = 0;
  };
  struct Times {
    std::int64_t issued = -1;
    std::int64_t started = -1;
    std::int64_t completed = -1;
  };

  explicit Rig(const RigOptions& options = {});

  tlm::tlm_response_status access(tlm::tlm_command command, std::uint64_t offset, void* data,
                                  unsigned int bytes);
  std::uint32_t read(std::uint32_t offset);
  void write(std::uint32_t offset, std::uint32_t value);
  static void pass(std::int64_t nanoseconds);

  void power_up(int core = 0);
  void set_up_ring();
  void reset_core();

  /// Writes the stream and the arguments to memory.
  vnpu_job job_for(const Stream& stream, const std::vector<std::uint64_t>& arguments = {});
  void submit(const vnpu_job& job);
  /// Runs until the last job submitted is complete, and returns its record; or else for 10 ms.
  vnpu_completion finish();
  vnpu_completion run(const Stream& stream, const std::vector<std::uint64_t>& arguments = {});
  /// From the last job's doorbell to its interrupt.
  std::int64_t cycles() { return read(VNPU_JOB_CYCLES_LOW); }
  std::int64_t counted(std::uint32_t queue, Activity activity);
  /// Of the outer ones, with NpuOptions::check_protocol.
  void expect_idle_sockets() const;
  void start_chain(int channel, std::uint32_t descriptor);

  template <typename Value>
  void put(std::int64_t address, const Value& value) {
    std::memcpy(&memory.bytes.at(address), &value, sizeof value);
  }
  template <typename Value>
  Value get(std::int64_t address) {
    Value value;
    std::memcpy(&value, &memory.bytes.at(address), sizeof value);
    return value;
  }
  std::vector<std::uint8_t> bytes_at(std::int64_t address, std::int64_t count) const;

  Target target;
  Host host{"host"};
  FixedLatencyMemory memory;  // holds 128 KiB of seeded bytes at kInput
  Npu<> npu;
  ProtocolCheckers checkers;
  sc_core::sc_signal<bool> interrupt;
  sc_core::sc_signal<bool> reset;
  sc_core::sc_signal<bool> watchdog_reset;
  sc_core::sc_signal<double> clock_hz;

  std::map<std::int64_t, Times> times;  // by sequence number, in cycles from the job's start
  std::vector<DeviceError> errors;
  AccessOutcome last_outcome = AccessOutcome::ok;

 private:
  void job_started(std::int64_t cycle) override;
  void command_issued(const IssuedCommand& command, std::int64_t cycle) override;
  void command_started(const IssuedCommand& command, std::int64_t cycle) override;
  void command_completed(const IssuedCommand& command, std::int64_t cycle) override;
  void error_raised(const DeviceError& error, std::int64_t cycle) override;
  void register_accessed(const RegisterAccess& access, std::int64_t cycle) override;

  std::uint32_t submitted_ = 0;
  std::int64_t job_start_ = 0;
};

}  // namespace vnpu::hw::test
