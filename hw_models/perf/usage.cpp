#include "hw_models/perf/usage.hpp"

namespace vnpu::hw {

Usage Usage::operator-(const Usage& earlier) const {
  Usage difference{.cycles = cycles - earlier.cycles,
                   .commands = commands - earlier.commands,
                   .read_bytes = read_bytes - earlier.read_bytes,
                   .write_bytes = write_bytes - earlier.write_bytes,
                   .sent_bytes = sent_bytes - earlier.sent_bytes,
                   .received_bytes = received_bytes - earlier.received_bytes,
                   .activity_cycles = activity_cycles};
  for (std::size_t queue = 0; queue < activity_cycles.size(); ++queue) {
    for (int activity = 0; activity < kActivityCount; ++activity) {
      difference.activity_cycles[queue][activity] -= earlier.activity_cycles[queue][activity];
    }
  }
  return difference;
}

void UsageMeter::set_activity(int queue, Activity activity, std::int64_t now) {
  Spell& spell = spells_[queue];
  if (job_running_) {
    usage_.activity_cycles[queue][static_cast<int>(spell.activity)] += now - spell.since;
  }
  spell = {activity, now};
}

void UsageMeter::set_job_running(bool running, std::int64_t now) {
  usage_ = at(now);
  for (Spell& spell : spells_) {
    spell.since = now;
  }
  job_running_ = running;
  job_since_ = now;
}

Usage UsageMeter::at(std::int64_t now) const {
  Usage usage = usage_;
  if (job_running_) {
    usage.cycles += now - job_since_;
    for (std::size_t queue = 0; queue < spells_.size(); ++queue) {
      const Spell& spell = spells_[queue];
      usage.activity_cycles[queue][static_cast<int>(spell.activity)] += now - spell.since;
    }
  }
  return usage;
}

}  // namespace vnpu::hw
