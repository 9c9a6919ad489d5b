#pragma once

#include <optional>

#include "hw_models/common/device_bus.hpp"
#include "hw_models/interrupts/interrupt_controller.hpp"
#include "hw_models/sequencer/sequencer.hpp"

namespace vnpu::hw {

/// The job register block. Takes jobs from the ring in memory, has the sequencer run each, and
/// writes its completion record. Its time counts as the sequencer's.
class JobRing : public Block, public Peripheral {
 public:
  JobRing(CoreContext& context, DeviceBus& bus, Sequencer& sequencer,
          InterruptController& interrupts);

  /// The running job ends with this error, unless it already has one.
  void stop_job(const DeviceError& error);
  void reset();

  [[nodiscard]] std::uint32_t live_bits(const RegisterInfo& info) const override;
  [[nodiscard]] bool is_locked(const RegisterInfo& info) const override;
  void written(const RegisterInfo& info, std::uint32_t value) override;

 private:
  enum class Phase : std::uint8_t {
    idle,
    reading_entry,
    reading_state,  // the arguments, and the context of a job that resumes
    running,
    stopping,  // after an error, until its last write has landed
    saving_context,
    writing_record,
  };

  void step() override;
  /// Returns whether it got anywhere.
  bool advance();
  bool begin_job();
  void accept_entry();
  void accept_state();
  void accept_ending(const Sequencer::Ending& ending);
  void write_record();
  void finish_job();

  /// Raises the error of an access that failed.
  bool succeeded(const StructureAccess& access);
  void refuse(std::string detail, std::uint64_t address);
  StructureAccess read(std::uint64_t address, std::int64_t bytes);
  StructureAccess write(std::uint64_t address, const void* source, std::int64_t bytes);
  [[nodiscard]] std::uint64_t slot_address(std::uint32_t ring_low, std::size_t entry_bytes) const;
  [[nodiscard]] std::uint32_t waiting_jobs() const;

  CoreContext& context_;
  DeviceBus& bus_;
  Sequencer& sequencer_;
  InterruptController& interrupts_;
  Phase phase_ = Phase::idle;
  StructureAccess access_;
  StructureAccess context_access_;
  vnpu_job job_{};
  vnpu_completion record_{};
  Usage usage_at_start_;
};

}  // namespace vnpu::hw
