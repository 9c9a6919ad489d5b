#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "spec/commands/command.hpp"
#include "spec/commands/vector_program.hpp"
#include "spec/registers/register_table.hpp"
#include "spec/registers/structures.h"

// What a testbench can see of an NPU, free of SystemC. Observing never changes the simulation.
// Cycles are core cycles since the simulation began. References last only for the call.

namespace vnpu::hw {

inline constexpr int kDeviceQueues = kMostCores * VNPU_QUEUE_COUNT;

struct QueueId {
  Engine engine = Engine::sequencer;
  int unit = 0;
  int core = 0;  // of the device

  /// Its place in its core's queue and engine register blocks: below VNPU_QUEUE_COUNT.
  [[nodiscard]] int index() const {
    if (engine == Engine::vector) {
      return static_cast<int>(VNPU_QUEUE_VECTOR(unit));
    }
    if (engine == Engine::dma) {
      return static_cast<int>(VNPU_QUEUE_DMA(unit));
    }
    return engine == Engine::matrix ? VNPU_QUEUE_MATRIX : VNPU_QUEUE_SEQUENCER;
  }

  /// Among the queues of all cores: below kDeviceQueues.
  [[nodiscard]] int device_index() const { return core * int{VNPU_QUEUE_COUNT} + index(); }

  /// "sequencer", "matrix", "vector 2", "dma 0"; past the first core, "core 1 matrix".
  [[nodiscard]] std::string name() const {
    const bool numbered = engine == Engine::vector || engine == Engine::dma;
    return (core == 0 ? "" : "core " + std::to_string(core) + " ") + name_of(engine) +
           (numbered ? " " + std::to_string(unit) : "");
  }

  bool operator==(const QueueId&) const = default;
};

/// The sequence number of work that belongs to no command.
inline constexpr std::int64_t kNoCommand = -1;

struct IssuedCommand {
  std::int64_t sequence = kNoCommand;  // its core's order of issue, from 0 at each (re)start
  std::int64_t offset = 0;             // in the command stream
  QueueId queue;                       // the sequencer, for what it executes itself
  Command command;                     // resolved: as<command::DmaCopy>(command) and so on
  const VectorProgram* vector_program = nullptr;  // of a vector.run
};

enum class Purpose : std::uint8_t {
  data,        // a DMA transfer
  commands,    // the command stream
  descriptor,  // a DMA descriptor, or its done bit
  job,         // a ring entry, arguments, a context or a completion record
  page_table,
};

/// One transaction with device memory.
struct MemoryAccess {
  Purpose purpose = Purpose::data;
  QueueId queue;
  std::int64_t sequence = kNoCommand;  // of the DMA command
  std::int64_t offset = 0;             // in the stream: of that command, or of the bytes fetched
  std::uint64_t address = 0;           // before translation
  std::int64_t bytes = 0;
  bool is_write = false;
  std::int64_t link = 0;  // in a DMA chain: which of its descriptors, from 0
  // The memory port fills these in for observers.
  std::uint64_t physical = 0;
  std::uint64_t page_table = 0;  // that translated the address; 0 if none did
};

struct DeviceError {
  Fault fault = Fault::none;
  QueueId queue;
  bool direct = false;  // in a chain started through the registers, not in a job
  std::int64_t offset = 0;
  std::uint64_t address = 0;
  bool is_write = false;  // of the access to device memory that failed
  std::string detail;     // a sentence with the numbers; silicon would not give it
};

enum class AccessOutcome : std::uint8_t {
  ok,
  unmapped,    // bus error: no such register, or no such unit on this target
  bad_width,   // bus error: not 4 bytes, or with byte enables or streaming
  misaligned,  // bus error
  unpowered,   // read as ones; a write is ignored
  unclocked,   // read as zeros; a write is ignored
  in_reset,    // a write is ignored
  busy,        // a write that would reconfigure a busy engine is ignored
  read_only,   // a write to a register that has no writable field
  reserved,    // a write set reserved bits; the other bits took effect
};

struct RegisterAccess {
  std::uint64_t offset = 0;  // in the core's window
  std::int64_t bytes = 0;
  bool is_write = false;
  std::uint32_t value = 0;
  const RegisterInfo* info = nullptr;  // of the word that holds `offset`, if there is one
  AccessOutcome outcome = AccessOutcome::ok;
  int core = 0;
};

/// Of all cores together.
struct InterruptLines {
  std::uint32_t state = 0;
  std::uint32_t enable = 0;
  bool line = false;

  bool operator==(const InterruptLines&) const = default;
};

/// Of one core: the values of system.power_status, clock_status and reset_status.busy.
struct SystemStatus {
  int core = 0;
  std::uint32_t power = 0;
  std::uint32_t clocks = 0;
  bool is_resetting = false;

  bool operator==(const SystemStatus&) const = default;
};

enum class ResetCause : std::uint8_t { pin, software, watchdog, power_off };

/// Every command is issued, started and completed, in that order, unless its job is stopped. A
/// wait starts when it reaches the head of its queue and completes when it is met; a signal
/// completes as it raises its counter. The commands of one queue start in order and complete in
/// order, but for a wait on a DMA channel, which may complete before earlier transfers. A job on
/// several cores is started, loaded and finished once, by the first of them.
class Observer {
 public:
  virtual ~Observer() = default;

  /// The sequencer turns to a job, and has yet to read its entry.
  virtual void job_started(std::int64_t /*cycle*/) {}
  /// `arguments` points to job.argument_count values. Comes before the job's first command.
  virtual void job_loaded(const vnpu_job& /*job*/, const std::uint64_t* /*arguments*/,
                          std::int64_t /*cycle*/) {}
  /// The record is in memory and the interrupt is raised.
  virtual void job_finished(const vnpu_completion& /*record*/, std::int64_t /*cycle*/) {}

  virtual void command_issued(const IssuedCommand& /*command*/, std::int64_t /*cycle*/) {}
  virtual void command_started(const IssuedCommand& /*command*/, std::int64_t /*cycle*/) {}
  virtual void command_completed(const IssuedCommand& /*command*/, std::int64_t /*cycle*/) {}
  /// The command, which is completing, sets these bits of its unit's overflow register.
  virtual void overflowed(const IssuedCommand& /*command*/, std::uint32_t /*flags*/,
                          std::int64_t /*cycle*/) {}
  /// In timing mode, load.scalar gave 0 in place of data.
  virtual void stand_in_used(const IssuedCommand& /*command*/) {}
  /// `chain` is the dma.chain; its sequence is kNoCommand if the registers started it.
  virtual void descriptor_fetched(const IssuedCommand& /*chain*/, std::uint64_t /*address*/,
                                  const vnpu_descriptor& /*descriptor*/, std::int64_t /*cycle*/) {}

  /// As the transaction is sent.
  virtual void memory_accessed(const MemoryAccess& /*access*/, std::int64_t /*cycle*/) {}
  virtual void activity_changed(QueueId /*queue*/, Activity /*activity*/, std::int64_t /*cycle*/) {}
  virtual void error_raised(const DeviceError& /*error*/, std::int64_t /*cycle*/) {}

  /// Before a write takes effect. Debug accesses are not reported.
  virtual void register_accessed(const RegisterAccess& /*access*/, std::int64_t /*cycle*/) {}
  virtual void interrupts_changed(const InterruptLines& /*lines*/, std::int64_t /*cycle*/) {}
  virtual void system_changed(const SystemStatus& /*status*/, std::int64_t /*cycle*/) {}
  /// Work in progress is abandoned, with no job_finished.
  virtual void was_reset(ResetCause /*cause*/, std::int64_t /*cycle*/) {}
};

/// An engine at this moment, with its share of the performance counters.
struct EngineStatus {
  QueueId queue;
  Activity activity = Activity::idle;
  std::int64_t entries = 0;  // unfinished commands
  std::int64_t offset = 0;   // in the stream, of the oldest one
  std::string description;   // "waits for counter 3 to reach 7 (it is 5), at offset 0x40"
  std::array<std::int64_t, kActivityCount> cycles{};  // indexed by Activity
};

}  // namespace vnpu::hw
