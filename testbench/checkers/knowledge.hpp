#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "testbench/checkers/work.hpp"

// What the firmware knows of the work that it has started. Work happens before whatever the
// firmware does once it has learnt of its end, and before nothing else, however long ago it ended.

namespace vnpu::testbench {

class Knowledge {
 public:
  using Works = std::vector<std::shared_ptr<Work>>;

  /// What the CPU model shows. With none, the checkers see only the device.
  std::optional<hw::CpuTraits> cpu;
  std::vector<WorkListener*> listeners;

  /// If not, the firmware may have polled memory unseen, so it is taken to know all that happened.
  [[nodiscard]] bool sees_loads() const { return cpu && cpu->shows_every_access; }

  [[nodiscard]] Epoch epoch() const { return epoch_; }
  Epoch advance() { return ++epoch_; }
  /// The CPU's stores of earlier epochs have a barrier after them.
  [[nodiscard]] Epoch published() const { return published_; }

  /// Work that the firmware has not acquired in full, oldest first.
  [[nodiscard]] const Works& live() const { return live_; }
  [[nodiscard]] bool has_unknown_work() const { return has_unknown_work_; }
  /// How many of its parts the code that is running knows to be complete.
  [[nodiscard]] std::int64_t known(const Work& work) const {
    return in_handler_ ? work.known_in_handlers : work.known;
  }
  [[nodiscard]] bool is_in_flight(const Work& work) const { return known(work) != Work::kAllParts; }
  [[nodiscard]] bool is_in_handler() const { return in_handler_; }
  /// Changes whenever the CPU enters or leaves a trap handler.
  [[nodiscard]] std::int64_t context() const { return context_; }

  std::shared_ptr<Work> start(int core, std::optional<int> channel, const Culprit& starter);
  /// The device has completed the work's first `parts` parts.
  void complete(Work& work, std::int64_t parts);
  /// The firmware sees that. The earlier work of the same ring or channel is then complete too.
  void learn(Work& work, std::int64_t parts = Work::kAllParts);
  /// From a read that reached its register.
  void learn_from(const hw::RegisterAccess& read, bool is_resetting);
  void learn_from_sources(int core, std::uint32_t sources);
  /// These bits of the core's interrupt.state are cleared.
  void forget_sources(int core, std::uint32_t sources);

  void barrier(hw::Barrier kind);
  void enter_handler();
  void leave_handler(bool resumes);
  /// What handlers have learnt reaches other code when that reads a place that they wrote.
  void note_write(std::uint64_t place) {
    if (has_unknown_work_ && in_handler_) {
      messages_.insert(place);
    } else if (!messages_.empty()) {
      messages_.erase(place);
    }
  }
  void note_read(std::uint64_t place) {
    if (!in_handler_ && !messages_.empty() && messages_.contains(place)) {
      share_with_all();
    }
  }

 private:
  void share_with_all();
  /// Call after any change of what is known.
  void take_stock();

  Works live_;
  std::int64_t started_ = 0;
  Epoch epoch_ = 1;
  Epoch published_ = 0;
  bool has_unknown_work_ = false;
  bool in_handler_ = false;
  std::int64_t context_ = 0;
  std::unordered_set<std::uint64_t> messages_;
};

}  // namespace vnpu::testbench
