#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "testbench/platform/job_follower.hpp"
#include "testbench/report/layer_meter.hpp"
#include "testbench/timeline/recorder.hpp"

// The timeline of a whole platform, in true time: its jobs with the gaps between them, the chains
// that the driver starts itself, the interrupt line and the CPU's sleep.

namespace vnpu::testbench {

class PlatformTimeline : public Instrument, public JobFollower::Listener {
 public:
  /// `target` must outlive this.
  explicit PlatformTimeline(const Target& target);

  /// Once, after the simulation.
  Timeline take();

  void job_began(const FollowedJob& job) override;
  void job_ended(const FollowedJob& job, const vnpu_completion* record,
                 std::int64_t cycle) override;

  void finish(Ending ending) override;
  void command_issued(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void command_started(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void command_completed(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t address,
                          const vnpu_descriptor& descriptor, std::int64_t cycle) override;
  void memory_accessed(const hw::MemoryAccess& access, std::int64_t cycle) override;
  void activity_changed(hw::QueueId queue, Activity activity, std::int64_t cycle) override;
  void interrupts_changed(const hw::InterruptLines& lines, std::int64_t cycle) override;
  void cpu_slept(hw::WakeSources sources) override;
  void cpu_woke() override;

 private:
  /// A lane, and its span that has begun but not ended.
  struct OpenLane {
    TimelineLane lane;
    std::optional<LaneSpan> open;

    void begin(std::int64_t cycle, std::string label);
    void end(std::int64_t cycle);
  };

  [[nodiscard]] std::int64_t now_cycle() const;
  /// Has the recorder take the following events for those of `job`, or without one of the driver.
  void select(const FollowedJob* job);
  /// Selects the command's job, and gives the cores in its fields the device's numbers.
  hw::IssuedCommand adopt(const hw::IssuedCommand& command);
  void end_chain(hw::QueueId queue, std::int64_t cycle);

  const Target& target_;
  TimelineRecorder recorder_;
  Program direct_;                            // stands for the chains that the driver starts
  std::array<FollowedJob, kMostCores> jobs_;  // by first core
  std::array<const FollowedJob*, kMostCores> owners_{};  // by core
  const FollowedJob* selected_ = nullptr;
  std::optional<LayerMeter> layers_;  // of the first core's job
  std::bitset<hw::kDeviceQueues> in_chain_;
  OpenLane sleep_{.lane = {.name = "CPU asleep"}};
  OpenLane line_{.lane = {.name = "interrupt"}};
  std::vector<OpenLane> rings_;
  std::int64_t end_cycle_ = 0;
};

}  // namespace vnpu::testbench
