#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "hw_models/common/observer.hpp"
#include "spec/program/program.hpp"
#include "spec/target/target.hpp"
#include "testbench/timeline/timeline.hpp"
#include "testbench/timeline/traffic_map.hpp"

// The observer that builds a Timeline from the events of a simulation.

namespace vnpu::testbench {

/// Records consecutive jobs into one Timeline.
class TimelineRecorder : public hw::Observer {
 public:
  static constexpr std::int64_t kMostSlices = 200'000;

  /// The map of VTCM covers the first `vtcm_bytes` bytes.
  TimelineRecorder(const Target& target, std::int64_t vtcm_bytes,
                   std::int64_t most_slices = kMostSlices);

  /// Sets the program and the phase of the following jobs. `program` must outlive those jobs.
  void watch(const Program& program, const std::string& phase = "");
  /// Called by a LayerMeter to attribute the cycles from `begin` to `end` to a layer of the
  /// program.
  void layer_charged(size_t layer, std::int64_t begin, std::int64_t end);
  /// Ends the slices of a core's commands, which will never complete. A chain that the driver
  /// started is no command, and goes on.
  void abandon_commands(int core, std::int64_t cycle);
  /// Call it once. Commands that never completed are drawn as ending at the last event.
  Timeline finish();

  void job_started(std::int64_t cycle) override;
  void job_loaded(const vnpu_job& job, const std::uint64_t* arguments, std::int64_t cycle) override;
  void job_finished(const vnpu_completion& record, std::int64_t cycle) override;
  void command_issued(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void command_started(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void command_completed(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void memory_accessed(const hw::MemoryAccess& access, std::int64_t cycle) override;
  void activity_changed(hw::QueueId queue, Activity activity, std::int64_t cycle) override;

 private:
  struct Running {
    std::int64_t sequence = 0;
    Slice slice;
  };

  struct EngineState {
    hw::QueueId queue;
    Activity activity = Activity::idle;
    std::int64_t activity_since = 0;
    std::int64_t issued_offset = 0;  // of a sequencer's last command
    std::deque<Running> work;        // only DMA has more than one
    std::optional<Slice> wait;
    size_t awaited_counter = 0;  // an index of signallers_
  };

  struct LayerState {
    std::int64_t running = 0;  // commands
    std::int64_t since = 0;
    std::int64_t job_matrix_cycles = 0;
  };

  void add_engine(hw::QueueId queue);
  [[nodiscard]] int track_of(hw::QueueId queue) const;
  /// The track whose signal will end the engine's wait; -1 if the engine is not waiting, or if that
  /// is not known yet.
  [[nodiscard]] int signaller_of(const EngineState& waiter) const;
  [[nodiscard]] std::int32_t layer_at_offset(std::int64_t offset) const;
  [[nodiscard]] PeakUse why_matrix_waits(int matrix_track) const;
  void advance_to(std::int64_t cycle);
  void close_work(int track);
  void close_wait(int track, int released_by);
  void close_job();
  void credit_macs();
  void map_vtcm(const hw::IssuedCommand& command, const Slice& slice);

  const Target& target_;
  std::int64_t start_up_cycles_;  // of each product
  const Program* program_ = nullptr;
  std::string phase_;
  Timeline timeline_;
  std::int64_t origin_ = 0;  // the device's cycle at the timeline's cycle 0
  bool in_job_ = false;
  TrafficMap traffic_;
  std::vector<EngineState> engines_;  // by track
  std::vector<int> tracks_;           // by QueueId::device_index
  std::vector<int> signallers_;       // the track that raises each counter of each core, or -1
  std::vector<std::int32_t> layers_;  // the timeline's number for each of the program's layers
  std::map<std::tuple<std::string, size_t, std::string>, std::int32_t> known_layers_;
  std::vector<LayerState> layer_states_;
};

}  // namespace vnpu::testbench
