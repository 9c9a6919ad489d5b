#pragma once

#include <optional>

#include "hw_models/dma/dma_pipeline.hpp"

// One of the core's DMA channels.

namespace vnpu::hw {

/// Its front end walks the queue ahead of the oldest unfinished command: it sets each transfer up,
/// and cuts it into chunks for the pipeline.
class DmaChannel : public DmaEngine {
 public:
  DmaChannel(const sc_core::sc_module_name& name, const BlockSetup& given, int channel);

  void trace_state(const Tracer& tracer) const override;

 private:
  /// Where the front end is within one command.
  struct Front {
    std::optional<Transfer> transfer;
    std::int64_t position = 0;
    std::int64_t set_up_cycle = 0;
    // Of a chain:
    std::int64_t link = 0;
    std::uint64_t descriptor_address = 0;
    vnpu_descriptor descriptor{};
    StructureAccess fetch;
  };

  void abandon_job() override;
  void on_reset(ResetCause /*cause*/) override { drop_all_work(); }
  [[nodiscard]] std::uint32_t live_bits(const RegisterInfo& info) const override;
  [[nodiscard]] bool is_locked(const RegisterInfo& info) const override;
  void written(const RegisterInfo& info, std::uint32_t value) override;

  void step() override;
  /// These return what holds the front end up, or `idle` once it is past the command.
  Activity feed(QueueEntry& entry);
  Activity feed_chain(QueueEntry& entry);
  Activity feed_transfer(QueueEntry& entry);

  void set_up(const TransferRequest& request);
  void fetch_descriptor(const QueueEntry& entry, std::uint64_t address, std::int64_t link);
  void accept_descriptor(const QueueEntry& entry);
  void retire();
  void handle_error();
  void end_direct_chain(bool failed);
  void clear_progress();
  void drop_all_work();

  /// A chain started through the registers has the channel to itself.
  [[nodiscard]] bool is_direct() const {
    return !entries().empty() && entries().front().issued.sequence == kNoCommand;
  }
  [[nodiscard]] const AddressSpace& space() const {
    return is_direct() ? direct_space_ : job.read().space;
  }

  DmaPipeline pipeline_;
  IssuedCommand direct_chain_;
  AddressSpace direct_space_;
  std::size_t fed_ = 0;  // entries that the front end is past
  Front front_;
  std::optional<DeviceError> error_;
  bool halted_ = false;
};

}  // namespace vnpu::hw
