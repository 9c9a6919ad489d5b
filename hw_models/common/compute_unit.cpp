#include "hw_models/common/compute_unit.hpp"

#include <cmath>

namespace vnpu::hw {

ComputeUnit::ComputeUnit(CoreContext& shared, QueueId id, Vtcm& vtcm, double clock_hz)
    : QueuedEngine(shared, id),
      vtcm_(vtcm),
      port_(vtcm, *this),
      core_cycles_per_cycle_(shared.target.core.clock_hz / clock_hz) {}

void ComputeUnit::abandon_job() {
  entries.clear();
  port_.cancel();
  head_start_ = 0;
  halted_ = false;
  set_activity(Activity::idle);
}

void ComputeUnit::step() {
  Activity doing = Activity::idle;
  while (!entries.empty() && (doing = advance(entries.front())) == Activity::idle) {
    context.notify(&Observer::command_completed, entries.front().issued);
    pop();
  }
  if (doing == Activity::idle || doing == Activity::dependency) {
    head_start_ = 0;
  }
  set_activity(doing);
}

Activity ComputeUnit::advance(QueueEntry& entry) {
  const bool is_new = !entry.started;
  if (entry.issued.command.opcode == Opcode::wait) {
    start(entry);
    return is_met(entry.issued) ? Activity::idle : Activity::dependency;
  }
  if (entry.issued.command.opcode == Opcode::signal) {
    start(entry);
    raise_counter(entry.issued);
    return Activity::idle;
  }
  if (is_new && !halted_) {
    // Observers are shown only legal commands starting, so they can trust their extents.
    if (std::string problem = admit(entry.issued); !problem.empty()) {
      fail(Fault::bad_command, entry.issued, std::move(problem));
      halted_ = true;
    } else {
      start(entry);
      begin(entry);
    }
  }
  const Activity doing = halted_ ? Activity::busy : port_.poll();
  if (doing == Activity::idle && context.moves_data()) {
    result_.commit(vtcm_.bytes_of(context.job_space));
  }
  return doing;
}

void ComputeUnit::begin(const QueueEntry& entry) {
  halted_ = is_told_to_hang(entry);
  if (halted_) {
    return;
  }
  if (context.moves_data()) {
    compute(entry.issued, vtcm_.bytes_of(context.job_space), result_);
  }
  const CommandCost price = cost(entry.issued);
  port_.begin(to_core_cycles(price.cycles) + context.jitter.next_cycles(), price.traffic,
              context.job_space.vtcm_base);
}

std::int64_t ComputeUnit::to_core_cycles(std::int64_t own_cycles) {
  const double exact = static_cast<double>(own_cycles) * core_cycles_per_cycle_ - head_start_;
  const double whole = std::ceil(exact);
  head_start_ = whole - exact;
  return static_cast<std::int64_t>(whole);
}

}  // namespace vnpu::hw
