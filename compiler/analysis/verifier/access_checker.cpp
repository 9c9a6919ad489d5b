#include "compiler/analysis/verifier/access_checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "compiler/analysis/stream/walker.hpp"
#include "spec/program/program_file.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

const char* access_verb(bool is_write) { return is_write ? "writes" : "reads"; }

FindingKind hazard_kind(bool earlier_writes, bool later_writes) {
  if (!later_writes) {
    return FindingKind::read_after_write;
  }
  return earlier_writes ? FindingKind::write_after_write : FindingKind::write_after_read;
}

/// How many bytes of `range` would have to move to lie in `buffer`; 0 if it is inside.
std::int64_t excess_bytes(const ByteRange& buffer, const ByteRange& range) {
  return std::max({buffer.begin - range.begin, range.end - buffer.end, std::int64_t{0}});
}

}  // namespace

std::string describe_counter(const Queues& queues, std::int64_t counter) {
  return fmt::format("counter {}", counter % kCounters) +
         (queues.cores() > 1 ? fmt::format(" of core {}", counter / kCounters) : "");
}

AccessChecker::AccessChecker(const Program& program, std::span<const std::int64_t> arguments,
                             Findings& findings)
    : program_(program),
      findings_(findings),
      queues_(program.fingerprint),
      order_(queues_),
      first_signals_(job_counter(queues_.cores(), 0)) {
  for (int core = 0; core < queues_.cores(); ++core) {
    add_buffer(queues_.cores() > 1 ? fmt::format("the VTCM of core {}", core) : "VTCM", Space::vtcm,
               0, std::min(program.memory.peak_vtcm_bytes, program.fingerprint.vtcm_bytes), true);
    buffers_.back().core = core;
  }
  if (arguments.empty()) {
    add_buffer("device memory", Space::device, 0, std::int64_t{1} << 60, true);
    assume_written();
    return;
  }
  add_buffer("the constants", Space::device, arguments[kConstantsArgument], program.constant_bytes,
             false);
  add_buffer("the spill/fill buffer", Space::device, arguments[kSpillArgument],
             program.memory.spill_fill_buffer_size, true);
  std::size_t next = kFirstTensorArgument;
  for (const TensorInfo& input : program.inputs) {
    add_buffer("input \"" + input.name + "\"", Space::device, arguments[next++], bytes_of(input),
               false);
  }
  for (const TensorInfo& output : program.outputs) {
    add_buffer("output \"" + output.name + "\"", Space::device, arguments[next++], bytes_of(output),
               true);
    buffers_.back().is_output = true;
    if (is_cache_argument(program, static_cast<std::int64_t>(next) - 1)) {
      WorkBudget budget(1);
      buffers_.back().written.insert({buffers_.back().range, {}}, budget);  // by earlier jobs
    }
  }
}

void AccessChecker::add_buffer(std::string name, Space space, std::int64_t base, std::int64_t bytes,
                               bool is_writable) {
  Buffer& buffer = buffers_.emplace_back();
  buffer.name = std::move(name);
  buffer.space = space;
  buffer.range = Region(base, bytes).bounds();
  buffer.is_writable = is_writable;
  buffer.histories.resize(is_writable ? queues_.count() : 0);
}

void AccessChecker::access(const CommandPlace& place, const Footprint& footprint, bool ordered,
                           WorkBudget& budget) {
  // A compute command reads all of its operands before it writes, and follows its unit's last.
  // DMA moves chunk by chunk, so a transfer can even race with itself.
  const bool is_dma = queues_.is_dma(place.queue);
  const std::int64_t operation = order_.begin_operation(place.queue, ordered || !is_dma);
  const auto record = [&](const Access& access, Buffer& buffer) {
    QueueHistory& history = buffer.histories[place.queue];
    (access.is_write ? history.writes : history.reads)
        .add({operation, place, access.operand, access.region});
    if (access.is_write && !access.is_partial && tracks_written_) {
      buffer.written.insert(access.region.view(), budget);
    }
  };
  std::vector<std::pair<const Access*, Buffer*>> deferred;
  for (const Access& access : footprint) {
    CoreSet cores = access.cores != 0 ? access.cores : only_core(queues_.core_of(place.queue));
    for (; cores != 0; cores &= cores - 1) {
      Buffer* buffer = find_buffer(place, access, std::countr_zero(cores));
      if (buffer == nullptr || !buffer->is_writable) {
        continue;
      }
      check(place, access, *buffer, budget);
      if (is_dma) {
        record(access, *buffer);
      } else {
        deferred.emplace_back(&access, buffer);
      }
    }
  }
  for (const auto& [access, buffer] : deferred) {
    record(*access, *buffer);
  }
}

AccessChecker::Buffer* AccessChecker::find_buffer(const CommandPlace& place, const Access& access,
                                                  int core) {
  for (Buffer& buffer : buffers_) {
    if (buffer.is_in(access.space, core) && buffer.range.contains(access.region.bounds()) &&
        (buffer.is_writable || !access.is_write)) {
      return &buffer;
    }
  }
  report_outside(place, access, core);
  return nullptr;
}

void AccessChecker::report_outside(const CommandPlace& place, const Access& access, int core) {
  findings_.add(FindingKind::bounds, place.offset, {}, [&] {
    const ByteRange& range = access.region.bounds();
    const Buffer& nearest = *std::ranges::min_element(buffers_, {}, [&](const Buffer& buffer) {
      return std::pair(!buffer.is_in(access.space, core), excess_bytes(buffer.range, range));
    });
    const std::string reason = nearest.range.contains(range)
                                   ? "which a job may only read"
                                   : fmt::format("of which the program declares {} bytes",
                                                 nearest.range.end - nearest.range.begin);
    return fmt::format("{} {} {}, {}", describe(place, access.operand),
                       access_verb(access.is_write), describe(nearest, range), reason);
  });
}

void AccessChecker::check(const CommandPlace& place, const Access& access, const Buffer& buffer,
                          WorkBudget& budget) {
  for (int other = 0; other < queues_.count(); ++other) {
    const QueueHistory& history = buffer.histories[other];
    const std::int64_t completed = order_.completed(place.queue, other);
    check_against(place, access, buffer, history.writes.since(completed), true, budget);
    if (access.is_write) {
      check_against(place, access, buffer, history.reads.since(completed), false, budget);
    }
  }
  if (access.is_write || access.is_partial || !tracks_written_) {
    return;
  }
  if (const auto missing = buffer.written.find_missing(access.region.view(), budget)) {
    findings_.add(FindingKind::never_written, place.offset, {}, [&] {
      return fmt::format("{} reads {}, which nothing has written", describe(place, access.operand),
                         describe(buffer, *missing));
    });
  }
}

void AccessChecker::check_against(const CommandPlace& place, const Access& access,
                                  const Buffer& buffer, std::span<const PastAccess> unordered,
                                  bool are_writes, WorkBudget& budget) {
  struct Side {
    CommandPlace place;
    const char* operand;
    bool is_write;
  };
  if (!budget.spend(std::ssize(unordered))) {
    return;
  }
  for (const PastAccess& past : unordered) {
    if (!past.region.bounds().overlaps(access.region.bounds())) {
      continue;
    }
    const auto shared = find_overlap(past.region.view(), access.region.view(), budget);
    if (!shared) {
      continue;
    }
    Side earlier{past.place, past.operand, are_writes};
    Side later{place, access.operand, access.is_write};
    if (queues_.core_of(later.place.queue) == queues_.core_of(earlier.place.queue) &&
        later.place.sequence < earlier.place.sequence) {
      std::swap(earlier, later);
    }
    const FindingKind kind = hazard_kind(earlier.is_write, later.is_write);
    findings_.add(kind, later.place.offset, earlier.place.offset, [&] {
      return fmt::format("{} {} {}, which {} {}, and no wait orders them",
                         describe(later.place, later.operand), access_verb(later.is_write),
                         describe(buffer, *shared), describe(earlier.place, earlier.operand),
                         access_verb(earlier.is_write));
    });
  }
}

void AccessChecker::claim_counter(const CommandPlace& signal, std::int64_t counter) {
  std::optional<CommandPlace>& first = first_signals_.at(counter);
  if (!first) {
    first = signal;
  } else if (first->queue != signal.queue) {
    findings_.add(FindingKind::shared_counter, signal.offset, first->offset, [&] {
      return fmt::format("{} on {} raises {}, as {} on {} does; give each queue its own counter",
                         describe_command(program_, signal.offset),
                         queues_.name(signal.queue).text(), describe_counter(queues_, counter),
                         describe_command(program_, first->offset),
                         queues_.name(first->queue).text());
    });
  }
}

void AccessChecker::preemption_point(std::int64_t live_bytes) {
  Buffer& vtcm = buffers_.front();
  if (live_bytes < vtcm.range.end) {
    vtcm.written.erase({live_bytes, vtcm.range.end});
  }
}

void AccessChecker::finish(std::int64_t offset, WorkBudget& budget) {
  for (const Buffer& buffer : buffers_) {
    if (!buffer.is_output || !tracks_written_) {
      continue;
    }
    if (const auto missing = buffer.written.find_missing({buffer.range, {}}, budget)) {
      findings_.add(FindingKind::incomplete_output, offset, {}, [&] {
        return fmt::format("the job ends without writing {}", describe(buffer, *missing));
      });
    }
  }
}

std::string AccessChecker::describe(const CommandPlace& place, const char* operand) const {
  return fmt::format("the {} of {} on {}", operand, describe_command(program_, place.offset),
                     queues_.name(place.queue).text());
}

std::string AccessChecker::describe(const Buffer& buffer, const ByteRange& range) {
  return fmt::format("bytes [{}, {}) of {}", range.begin - buffer.range.begin,
                     range.end - buffer.range.begin, buffer.name);
}

}  // namespace vnpu::compiler
