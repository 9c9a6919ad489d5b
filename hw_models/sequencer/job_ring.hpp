#pragma once

#include <optional>
#include <vector>

#include "hw_models/common/device_bus.hpp"
#include "hw_models/interrupts/interrupt_controller.hpp"
#include "hw_models/sequencer/sequencer.hpp"

namespace vnpu::hw {

/// The job register block. Takes jobs from the ring in memory, has the sequencer run each, and
/// writes its completion record. Its time counts as the sequencer's. For a job of several cores it
/// borrows the next ones, whose own rings wait meanwhile.
class JobRing : public Block, public Peripheral {
 public:
  JobRing(CoreContext& context, DeviceBus& bus, Sequencer& sequencer,
          InterruptController& interrupts);

  /// The ring of the core after this one.
  void set_next(JobRing& next) { next_ = &next; }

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
    gathering,      // until the job's other cores are idle
    reading_state,  // the arguments, and the context of a job that resumes
    running,
    stopping,  // after an error, until its last write has landed
    saving_context,
    writing_record,
    lent,  // to the job of an earlier core
  };

  void step() override;
  /// Returns whether it got anywhere.
  bool advance();
  bool begin_job();
  void accept_entry();
  bool gather_cores();
  void read_state();
  void accept_state();
  bool have_all_ended();
  void accept_ending(const Sequencer::Ending& ending);
  void write_record();
  void finish_job();
  void stop_sequencers();
  void lend_to(JobRing& borrower);
  void give_back_cores();
  void become_idle();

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
  JobRing* next_ = nullptr;
  JobRing* borrower_ = nullptr;
  std::vector<JobRing*> members_{this};  // the cores of the job, this one first
  Waiters idle_waiters_;
  Phase phase_ = Phase::idle;
  StructureAccess access_;
  StructureAccess context_access_;
  vnpu_job job_{};
  vnpu_completion record_{};
  Usage usage_at_start_;
};

}  // namespace vnpu::hw
