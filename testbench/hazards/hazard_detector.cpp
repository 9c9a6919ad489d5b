#include "testbench/hazards/hazard_detector.hpp"

#include <fmt/core.h>

#include "compiler/analysis/stream/walker.hpp"
#include "compiler/analysis/verifier/access_checker.hpp"
#include "spec/support/error.hpp"

namespace vnpu::testbench {
namespace {

/// About a second of searching. Only strides that overlap one another many times over need it.
constexpr std::int64_t kSearchStepsPerCommand = 200'000'000;

}  // namespace

Command transfer_of(const vnpu_descriptor& descriptor) {
  const auto has = [&](std::uint32_t flag) { return (descriptor.flags & flag) != 0; };
  const auto with_destination = [&](auto transfer) {
    transfer.ordered = has(VNPU_DESCRIPTOR_ORDERED) ? 1 : 0;
    transfer.bytes = descriptor.bytes;
    transfer.rows = descriptor.rows;
    transfer.planes = descriptor.planes;
    transfer.destination_space =
        has(VNPU_DESCRIPTOR_DESTINATION_VTCM) ? Space::vtcm : Space::device;
    transfer.destination = static_cast<std::int64_t>(descriptor.destination);
    transfer.destination_row_stride = descriptor.destination_row_stride;
    transfer.destination_plane_stride = descriptor.destination_plane_stride;
    return make_command(transfer);
  };
  if (has(VNPU_DESCRIPTOR_FILL)) {
    return with_destination(command::DmaFill{});
  }
  return with_destination(command::DmaCopy{
      .source_space = has(VNPU_DESCRIPTOR_SOURCE_VTCM) ? Space::vtcm : Space::device,
      .source = static_cast<std::int64_t>(descriptor.source),
      .source_row_stride = descriptor.source_row_stride,
      .source_plane_stride = descriptor.source_plane_stride});
}

HazardDetector::HazardDetector(const Program& program, bool describes_buffers)
    : program_(program), describes_buffers_(describes_buffers), queues_(program.fingerprint) {}

HazardDetector::~HazardDetector() = default;

void HazardDetector::job_loaded(const vnpu_job& job, const std::uint64_t* arguments,
                                std::int64_t /*cycle*/) {
  checker_.reset();
  if ((describes_buffers_ && job.argument_count != compiler::argument_count(program_)) ||
      job.extra_cores + 1 != queues_.cores()) {
    findings_.add_undecided(
        "a job had other arguments or cores than the program, and was not checked");
    return;
  }
  const std::vector<std::int64_t> bases(arguments,
                                        arguments + (describes_buffers_ ? job.argument_count : 0));
  checker_ = std::make_unique<compiler::AccessChecker>(program_, bases, findings_);
  if ((job.flags & VNPU_JOB_FLAG_RESUME) != 0) {
    checker_->assume_written();
  }
}

void HazardDetector::job_finished(const vnpu_completion& record, std::int64_t /*cycle*/) {
  if (checker_ && record.status == VNPU_JOB_STATUS_DONE) {
    WorkBudget budget(kSearchStepsPerCommand);
    checker_->finish(record.position, budget);
  }
  checker_.reset();
}

bool HazardDetector::watches(const hw::IssuedCommand& command) const {
  return checker_ && command.queue.core < queues_.cores() && command.sequence != hw::kNoCommand &&
         !findings_.full();
}

int HazardDetector::queue_of(const hw::IssuedCommand& command) const {
  return queues_.find({command.queue.engine, command.queue.unit}, command.queue.core)
      .value_or(compiler::Queues::kSequencer);
}

void HazardDetector::command_issued(const hw::IssuedCommand& command, std::int64_t /*cycle*/) {
  if (watches(command)) {
    checker_->order().issue(queue_of(command), command.sequence);
  }
}

// A signal takes its place when it starts, since a DMA channel goes on to later commands before it
// raises the counter.
void HazardDetector::command_started(const hw::IssuedCommand& command, std::int64_t /*cycle*/) {
  if (!watches(command)) {
    return;
  }
  const int queue = queue_of(command);
  const Opcode opcode = command.command.opcode;
  checker_->order().reach(queue, command.sequence);
  if (opcode == Opcode::signal) {
    const auto signal = as<command::Signal>(command.command);
    const compiler::CommandPlace place{queue, command.sequence, command.offset};
    const std::int64_t counter = compiler::job_counter(signal.core, signal.counter);
    checker_->claim_counter(place, counter);
    checker_->order().signal(queue, counter, signal.value);
  } else if (touches_memory(opcode) && opcode != Opcode::dma_chain) {
    check_accesses(command, command.command);
  }
}

void HazardDetector::command_completed(const hw::IssuedCommand& command, std::int64_t /*cycle*/) {
  if (watches(command) && command.command.opcode == Opcode::wait) {
    const auto wait = as<command::Wait>(command.command);
    checker_->order().wait(queue_of(command), compiler::job_counter(wait.core, wait.counter),
                           wait.value);
  }
}

void HazardDetector::descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t /*address*/,
                                        const vnpu_descriptor& descriptor, std::int64_t /*cycle*/) {
  if (watches(chain)) {
    check_accesses(chain, transfer_of(descriptor));
  }
}

void HazardDetector::check_accesses(const hw::IssuedCommand& issued, const Command& command) {
  const auto leave_undecided = [&](const char* reason) {
    findings_.add_undecided(fmt::format("{} is not fully checked: {}",
                                        compiler::describe_command(program_, issued.offset),
                                        reason));
    checker_->assume_written();
  };
  try {
    WorkBudget budget(kSearchStepsPerCommand);
    checker_->access({queue_of(issued), issued.sequence, issued.offset},
                     footprint_of(command, issued.vector_program), is_ordered_transfer(command),
                     budget);
    if (budget.exhausted()) {
      leave_undecided("its strides are too intricate");
    }
  } catch (const InputError& error) {
    leave_undecided(error.what());
  }
}

}  // namespace vnpu::testbench
