#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "testbench/checkers/range_map.hpp"
#include "testbench/probe/probe.hpp"

// A job or a directly started DMA chain, as the checkers follow it from its start until the
// firmware knows that it has ended.

namespace vnpu::testbench {

/// The firmware's state when it made a mistake, which may be long before the symptom.
struct Culprit {
  std::optional<CpuState> cpu;
  const char* deed = nullptr;  // "started the channel"
};

/// The firmware's logical time. It advances at each barrier and each start of work.
using Epoch = std::uint32_t;

/// What work uses memory for.
enum class MemoryUse : std::uint8_t {
  ring_entry,
  arguments,
  context,
  commands,
  descriptor,
  page_table,
  data,
  vtcm,
  record,  // the completion record
  flag,    // a descriptor's done bit, or a small transfer that follows all earlier ones
};

/// The longest transfer that the firmware may poll.
inline constexpr std::int64_t kFlagBytes = 8;

/// Whether the firmware may read it to learn how far the work has got.
constexpr bool is_pollable(MemoryUse use) {
  return use == MemoryUse::record || use == MemoryUse::flag;
}

/// Work is a sequence of parts, each of which the firmware can learn to be complete: the
/// descriptors of a chain, or the stretches of a job between the flags that it writes.
struct MemoryClaim {
  std::int64_t part = 0;
  MemoryUse use = MemoryUse::data;

  bool operator==(const MemoryClaim&) const = default;
};

/// An access that work would have made, had no reset or preemption cut it short.
struct Intent {
  MemoryUse use = MemoryUse::data;
  bool is_write = false;

  bool operator==(const Intent&) const = default;
};

struct Work {
  static constexpr std::int64_t kAllParts = std::numeric_limits<std::int64_t>::max();

  enum class State : std::uint8_t { waiting, running, finished, abandoned };

  /// Other work that nothing orders with this, from its part `first_part` on.
  struct Rival {
    std::shared_ptr<const Work> work;
    std::int64_t first_part = 0;
  };

  std::int64_t id = 0;  // in order of starting, from 1
  int core = 0;
  std::optional<int> channel;  // of a chain
  std::uint32_t number = 0;    // of a job, as its ring counts
  Culprit starter;
  Epoch started = 0;    // what the CPU does from this epoch on comes after the start
  Epoch published = 0;  // a barrier lies between the start and the CPU's earlier epochs

  State state = State::waiting;
  std::int64_t end_order = 0;
  std::uint32_t sources = 0;  // the bits of interrupt.state that it has set, until they are cleared
  bool has_failed = false;
  bool is_unfinished = true;  // until its record, its failure or a reset
  bool is_explained = false;  // a finding has named a mistake that may make it fail

  std::uint64_t page_table = 0;  // 0: its addresses are physical
  bool may_translate = false;    // the IOMMU was enabled at a job's doorbell
  std::uint64_t entry_address = 0;
  /// The addresses of a chain's descriptors that are not done, as far as the next to be fetched.
  std::deque<std::uint64_t> descriptors;
  vnpu_job job{};
  std::vector<std::uint64_t> arguments;
  /// The 64-byte structures in which it reports its progress: a record, or descriptors.
  std::vector<std::uint64_t> reports;
  RangeMap<bool> flags;  // by the address before translation
  std::int64_t part = 0;
  std::optional<std::int64_t> last_part;

  // How many parts are known to be complete.
  std::int64_t known = 0;              // to all of the firmware
  std::int64_t known_in_handlers = 0;  // to its trap handlers; at least `known`
  std::int64_t acquired = 0;           // with a barrier since

  RangeMap<MemoryClaim> reads;  // by physical address
  RangeMap<MemoryClaim> writes;
  RangeMap<Intent> intents;
  std::vector<Rival> rivals;

  [[nodiscard]] bool has_ended() const { return state >= State::finished; }
  [[nodiscard]] bool has_reached(std::uint64_t address) const {
    const AddressRange byte = AddressRange::of(address, 1);
    return reads.find(byte) || writes.find(byte);
  }
  [[nodiscard]] bool is_in_queue(int other_core, std::optional<int> other_channel) const {
    return core == other_core && channel == other_channel;
  }
  /// Its bit of interrupt.state.
  [[nodiscard]] std::uint32_t done_source() const {
    return channel ? VNPU_INTERRUPT_STATE_DMA_DONE_MASK : VNPU_INTERRUPT_STATE_JOB_DONE_MASK;
  }
  /// "job 3", "core 1's chain on DMA channel 0".
  [[nodiscard]] std::string name() const {
    const std::string owner = "core " + std::to_string(core) + "'s ";
    return channel
               ? (core == 0 ? "the " : owner) + "chain on DMA channel " + std::to_string(*channel)
               : (core == 0 ? "" : owner) + "job " + std::to_string(number);
  }
  /// How the firmware learns of its end, as an instruction.
  [[nodiscard]] std::string way_to_wait() const {
    if (state == State::abandoned) {
      return "reset the core and wait until system.reset_status.busy is 0";
    }
    return channel ? "wait until dma[" + std::to_string(*channel) + "].status.busy is 0"
                   : "wait until job.completed has passed it";
  }
};

/// The device's events, each with the work that it belongs to.
class WorkListener {
 public:
  virtual ~WorkListener() = default;

  /// The firmware starts it.
  virtual void work_started(Work& /*work*/) {}
  virtual void work_loaded(Work& /*job*/) {}
  virtual void work_issued(Work& /*job*/, const hw::IssuedCommand& /*command*/) {}
  virtual void work_began(Work& /*job*/, const hw::IssuedCommand& /*command*/) {}
  virtual void work_completed(Work& /*job*/, const hw::IssuedCommand& /*command*/) {}
  /// `address` is the descriptor's, before translation.
  virtual void work_fetched(Work& /*work*/, const hw::IssuedCommand& /*chain*/,
                            std::uint64_t /*address*/, const vnpu_descriptor& /*descriptor*/) {}
  virtual void work_accessed(Work& /*work*/, const hw::MemoryAccess& /*access*/,
                             MemoryClaim /*claim*/) {}
  virtual void work_failed(Work& /*work*/, const hw::DeviceError& /*error*/) {}
  /// `record` is null for a chain, and for a job that has none.
  virtual void work_ended(Work& /*work*/, const vnpu_completion* /*record*/) {}
  /// The firmware has learnt that all of it has ended.
  virtual void work_learnt(Work& /*work*/) {}
  virtual void core_was_reset(int /*core*/, hw::ResetCause /*cause*/) {}
};

}  // namespace vnpu::testbench
