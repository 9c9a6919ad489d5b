#include "hw_models/common/compute_unit.hpp"

#include <cmath>

#include "spec/commands/footprint.hpp"
#include "spec/support/error.hpp"

namespace vnpu::hw {
namespace {

/// A range around each operand that the command reads.
std::vector<ByteRange> operand_ranges(const IssuedCommand& issued, const AddressSpace& space) try {
  std::vector<ByteRange> ranges;
  for (const Access& access : footprint_of(issued.command, issued.vector_program)) {
    const ByteRange read{access.region.bounds().begin + space.vtcm_base,
                         access.region.bounds().end + space.vtcm_base};
    if (access.is_write) {
      continue;
    }
    if (!ranges.empty() && ranges.back().overlaps(read)) {
      ranges.back() = {std::min(ranges.back().begin, read.begin),
                       std::max(ranges.back().end, read.end)};
    } else {
      ranges.push_back(read);
    }
  }
  return ranges;
} catch (const InputError&) {  // its guards are too intricate to follow
  return {{space.vtcm_base, space.vtcm_base + space.vtcm_bytes}};
}

}  // namespace

ComputeUnit::ComputeUnit(CoreContext& shared, QueueId id, Vtcm& vtcm, Workers& workers,
                         double clock_hz)
    : QueuedEngine(shared, id),
      vtcm_(vtcm),
      port_(vtcm, *this),
      reader_{Workers::Batch(workers)},
      has_helpers_(workers.threads() > 1),
      core_cycles_per_cycle_(shared.target.core.clock_hz / clock_hz) {
  if (has_helpers_) {
    vtcm.add_reader(reader_);
  }
}

void ComputeUnit::abandon_job() {
  wait_for_arithmetic();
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
    commit();
  }
  return doing;
}

void ComputeUnit::begin(const QueueEntry& entry) {
  halted_ = is_told_to_hang(entry);
  if (halted_) {
    return;
  }
  if (context.moves_data()) {
    start_arithmetic(entry.issued);
  }
  const CommandCost price = cost(entry.issued);
  port_.begin(to_core_cycles(price.cycles) + context.jitter.next_cycles(), price.traffic,
              context.job_space.vtcm_base);
}

void ComputeUnit::start_arithmetic(const IssuedCommand& command) {
  const std::span<const std::uint8_t> vtcm = vtcm_.bytes_of(context.job_space);
  if (!has_helpers_) {
    compute(command, vtcm, result_);
    return;
  }
  reader_.arithmetic.start(1, [this, &command, vtcm](int /*number*/, int /*thread*/) {
    compute(command, vtcm, result_);
  });
  reader_.operands = operand_ranges(command, context.job_space);
}

void ComputeUnit::commit() {
  reader_.arithmetic.finish();
  reader_.operands.clear();
  result_.commit(vtcm_.bytes_to_write(context.job_space, result_.bounds()));
}

std::int64_t ComputeUnit::to_core_cycles(std::int64_t own_cycles) {
  const double exact = static_cast<double>(own_cycles) * core_cycles_per_cycle_ - head_start_;
  const double whole = std::ceil(exact);
  head_start_ = whole - exact;
  return static_cast<std::int64_t>(whole);
}

}  // namespace vnpu::hw
