#pragma once

#include <cstdint>
#include <vector>

#include "hw_models/common/observer.hpp"
#include "spec/program/notes.hpp"
#include "testbench/energy/energy.hpp"

// Counts the events that cost energy, as a job runs.

namespace vnpu::testbench {

/// An event goes to the layer of the command that causes it, whenever that command runs.
class EventMeter : public hw::Observer {
 public:
  /// Both must outlive the meter.
  EventMeter(const ProgramNotes& notes, const Target& target);

  /// One for each of the notes' layers, or one if they name none.
  [[nodiscard]] const std::vector<EventCounts>& layers() const { return layers_; }

  void command_completed(const hw::IssuedCommand& issued, std::int64_t cycle) override;
  void descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t address,
                          const vnpu_descriptor& descriptor, std::int64_t cycle) override;
  void memory_accessed(const hw::MemoryAccess& access, std::int64_t cycle) override;

 private:
  EventCounts& layer_at(std::int64_t offset);

  LayerFinder finder_;
  const Target& target_;
  std::vector<EventCounts> layers_;
};

}  // namespace vnpu::testbench
