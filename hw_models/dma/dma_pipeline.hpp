#pragma once

#include <boost/circular_buffer.hpp>
#include <optional>

#include "hw_models/dma/dma_engine.hpp"
#include "hw_models/dma/transfer.hpp"

// The back end of a DMA channel.

namespace vnpu::hw {

/// The chunks that a channel has in flight. Each is read from device memory if its source is
/// there, passes through the channel's datapath, is written to device memory if its destination is
/// there, and retires. Reads and writes overlap, and retiring is in order. So is passing, except
/// that under jitter a transfer that is ready overtakes one that is held up.
class DmaPipeline {
 public:
  /// `least_priority` is the channel's priority register.
  DmaPipeline(DmaEngine& channel, const std::uint32_t& least_priority)
      : channel_(channel),
        setup_(channel.setup),
        least_priority_(least_priority),
        chunks_(setup_.target.dma.outstanding) {}

  /// It may change only while the pipeline is empty.
  void set_space(const AddressSpace& space) { space_ = space; }

  [[nodiscard]] bool empty() const { return chunks_.empty(); }
  [[nodiscard]] std::size_t size() const { return chunks_.size(); }
  [[nodiscard]] bool full() const { return chunks_.full(); }

  /// Takes the chunk of `transfer` at `position`, and returns its length. It must not be full.
  std::int64_t add_chunk(QueueEntry& entry, const Transfer& transfer, std::int64_t position);
  /// Sets the done bit of a descriptor, once all earlier chunks have retired.
  void add_done_bit(QueueEntry& entry, std::uint64_t descriptor, std::uint32_t flags,
                    std::int64_t link);

  /// Moves chunks on as far as they can go in this cycle. After an error, clear the pipeline.
  std::optional<DeviceError> advance();
  /// As of the last advance.
  [[nodiscard]] Activity activity() const;
  void clear();

 private:
  struct Chunk {
    QueueEntry* entry = nullptr;
    Transfer transfer;
    std::int64_t position = 0;
    std::int64_t bytes = 0;
    bool is_done_bit = false;  // `data` is the new value of a descriptor's flags
    bool has_passed = false;
    std::int64_t ready_cycle = 0;  // jitter holds it back until then
    BurstData data;
    Burst burst;                         // its read, and later its write
    std::shared_ptr<LinkPacket> packet;  // its write to other cores
  };

  /// Null if none is ready.
  Chunk* next_to_pass();
  std::optional<DeviceError> pass_chunks();
  std::optional<DeviceError> retire_chunks();
  void begin_pass(Chunk& chunk);
  void end_pass(Chunk& chunk);
  [[nodiscard]] bool writes_here(const Transfer& transfer) const;
  void read_on_chip(Chunk& chunk) const;
  void send(Chunk& chunk, bool is_write);
  /// `receivers` are cores of the job, other than this one.
  void send_to_cores(Chunk& chunk, CoreSet receivers);

  DmaEngine& channel_;
  const BlockSetup& setup_;
  const std::uint32_t& least_priority_;
  AddressSpace space_;
  boost::circular_buffer<Chunk> chunks_;
  std::size_t passed_ = 0;  // leading chunks that are through the datapath
  Chunk* in_datapath_ = nullptr;
  Activity passing_ = Activity::idle;  // of that chunk
};

}  // namespace vnpu::hw
