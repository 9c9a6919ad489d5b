#pragma once

#include <cstdint>
#include <functional>
#include <vector>

// What the user did at each stop of a debugger. A run is deterministic, so doing the same in a new
// simulation leads through the same stops.

namespace vnpu::testbench {

class History {
 public:
  using Deed = std::function<void()>;

  enum class Stop : std::uint8_t {
    landmark,  // `back` can return to it
    minor,     // the end of one of gdb's single steps
    same,      // the user is still at the last stop, though a delta cycle has passed
  };

  /// For each simulation.
  void begin() { visits_made_ = 0; }

  /// At each stop. In a replay this repeats the user's deeds there, and returns true if they
  /// resumed the run.
  bool visit(std::int64_t time_ps, Stop stop);

  // These do the deed, and keep it.
  void perform(Deed deed);
  void resume_with(Deed deed);

  // These forget what came later, and throw InputError if there is no such moment. The next
  // simulation is then a replay.
  void rewind_to_previous_stop();
  /// `stop_after` must stop the run after a delay.
  void rewind_to(std::int64_t time_ps, const std::function<void(std::int64_t)>& stop_after);

 private:
  struct Visit {
    std::int64_t time_ps = 0;
    std::int64_t stop = 0;  // its number
    bool is_landmark = false;
    std::vector<Deed> deeds;
    Deed resume;
  };

  std::vector<Visit> visits_;
  std::size_t visits_made_ = 0;  // in this simulation
};

}  // namespace vnpu::testbench
