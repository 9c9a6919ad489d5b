#include "hw_models/engine/compute_unit.hpp"

#include <cmath>

#include "spec/commands/footprint.hpp"
#include "spec/support/error.hpp"

namespace vnpu::hw {
namespace {

/// The host's kernels read whole vectors, and discard what lies past the end of an operand.
constexpr std::int64_t kHostOverreadBytes = 128;

/// A range around each operand that the command reads.
std::vector<ByteRange> operand_ranges(const IssuedCommand& issued, const AddressSpace& space) try {
  std::vector<ByteRange> ranges;
  for (const Access& access : footprint_of(issued.command, issued.vector_program)) {
    if (access.is_write) {
      continue;
    }
    const ByteRange bounds = access.region.bounds();
    const ByteRange read{bounds.begin + space.vtcm_base,
                         bounds.end + space.vtcm_base + kHostOverreadBytes};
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

ComputeUnit::ComputeUnit(const sc_core::sc_module_name& name, const BlockSetup& given,
                         QueueId queue, double clock_hz, CounterRegisters counter_registers)
    : QueuedEngine(name, given, queue),
      background_(given.arithmetic.add_job()),
      core_cycles_per_cycle_(given.target.core.clock_hz / clock_hz) {
  count_in(counter_registers.commands, commands_);
  count_in(counter_registers.cycles, cycles_);
  count_in(counter_registers.operations, operations_);
}

void ComputeUnit::abandon_job() {
  if (background_ != nullptr) {
    background_->batch.wait();
  }
  drop_entries();
  vtcm.cancel();
  head_start_ = 0;
  halted_ = false;
  set_activity(Activity::idle);
}

// The commands that it holds can never complete, so their job fails, and that drops them.
void ComputeUnit::lose_power() {
  reset_registers();
  if (entries().empty()) {
    abandon_job();
  } else {
    halted_ = true;
    fail(Fault::engine_off, entries().front().issued,
         "it lost its power, and with it its commands");
  }
}

void ComputeUnit::step() {
  Activity doing = Activity::idle;
  while (!entries().empty() && (doing = advance(entries().front())) == Activity::idle) {
    report_completion(entries().front().issued);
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
  const Activity doing = halted_ ? Activity::busy : vtcm.poll();
  if (doing == Activity::idle && setup.moves_data()) {
    commit();
    if (const std::uint32_t flags = result_.overflow(); flags != 0) {
      stored[id().engine == Engine::matrix ? VNPU_MATRIX_OVERFLOW
                                           : VNPU_VECTOR_OVERFLOW(id().unit)] |= flags;
      notify(&Observer::overflowed, entry.issued, flags);
    }
  }
  return doing;
}

void ComputeUnit::begin(const QueueEntry& entry) {
  halted_ = is_told_to_hang(entry);
  if (halted_) {
    return;
  }
  const CommandCost work = cost(entry.issued);
  if (setup.moves_data()) {
    start_arithmetic(entry.issued);
  }
  ++commands_;
  cycles_ += work.cycles;
  operations_ += work.operations;
  vtcm.begin(to_core_cycles(work.cycles) + setup.jitter.next_cycles(), work.traffic,
             job.read().space.vtcm_base);
}

void ComputeUnit::start_arithmetic(const IssuedCommand& command) {
  const std::span<const std::uint8_t> memory = vtcm.bytes_of(job.read().space);
  if (background_ == nullptr) {
    compute(command, memory, result_);
    return;
  }
  background_->batch.start(1, [this, &command, memory](int /*number*/, int /*thread*/) {
    compute(command, memory, result_);
  });
  background_->operands = operand_ranges(command, job.read().space);
}

void ComputeUnit::commit() {
  if (background_ != nullptr) {
    background_->batch.finish();
    background_->operands.clear();
  }
  result_.commit(vtcm.bytes_to_write(job.read().space, result_.bounds()));
}

void ComputeUnit::trace_state(const Tracer& tracer) const {
  QueuedEngine::trace_state(tracer);
  tracer.add("halted", halted_);
}

std::int64_t ComputeUnit::to_core_cycles(std::int64_t own_cycles) {
  const double exact = static_cast<double>(own_cycles) * core_cycles_per_cycle_ - head_start_;
  const double whole = std::ceil(exact);
  head_start_ = whole - exact;
  return static_cast<std::int64_t>(whole);
}

}  // namespace vnpu::hw
