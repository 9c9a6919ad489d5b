#include "testbench/tracing/waveform.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "testbench/probe/core_registers.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

/// In letters, so that no identifier looks like a keyword or a time.
std::string vcd_identifier(std::size_t signal) {
  constexpr std::size_t kLetters = 26;
  const std::string identifier{static_cast<char>('A' + (signal / kLetters % kLetters)),
                               static_cast<char>('a' + (signal % kLetters))};
  return identifier + std::string(signal / kLetters / kLetters, 'a');
}

}  // namespace

Waveform::Waveform(TextSink sink) : sink_(std::move(sink)) {}

void Waveform::start() {
  sink_("$version vnpu $end\n$comment An engine's state:");
  for (int activity = 0; activity < kActivityCount; ++activity) {
    sink_(fmt::format(" {}={}", activity, name_of(static_cast<Activity>(activity))));
  }
  sink_(" $end\n$timescale 1 ps $end\n$scope module npu $end\n");
  declare_signals();
  sink_("$upscope $end\n$enddefinitions $end\n#0\n$dumpvars\n");
  for (Signal signal = 0; signal < wires_.size(); ++signal) {
    write_value(signal);
  }
  sink_("$end\n");
}

void Waveform::declare_signals() {
  job_ = declare("job_running");
  asleep_ = declare("cpu_asleep");
  resets_ = declare("resets", 32);
  for (std::uint32_t core = 0; core < probe().peek(VNPU_ID_CORES).value_or(0); ++core) {
    declare_core(static_cast<int>(core));
  }
  sink_("$scope module interrupt $end\n");
  line_ = declare("line");
  for (const RegisterField& field : find_register(VNPU_INTERRUPT_STATE)->fields) {
    sources_.push_back({.mask = field.mask,
                        .state = declare(field.name),
                        .enable = declare(std::string(field.name) + "_enable")});
  }
  sink_("$upscope $end\n");
  for (const hw::EngineStatus& engine : probe().engines()) {
    std::string name = engine.queue.name();
    std::erase(name, ' ');
    sink_(fmt::format("$scope module {} $end\n", name));
    engines_.at(engine.queue.device_index()) = {
        .state = declare("state", std::bit_width(unsigned{kActivityCount - 1})),
        .busy = declare("busy")};
    sink_("$upscope $end\n");
  }
}

void Waveform::declare_core(int core) {
  const auto declare_bits = [&](std::uint32_t offset, const char* suffix) {
    std::vector<Bit> bits;
    for (const RegisterField& field : find_register(offset)->fields) {
      bits.push_back({field.mask, declare(std::string(field.name) + suffix)});
    }
    return bits;
  };
  sink_(core == 0 ? "$scope module system $end\n"
                  : fmt::format("$scope module core{}system $end\n", core));
  cores_.push_back({.power = declare_bits(VNPU_SYSTEM_POWER_STATUS, "_power"),
                    .clocks = declare_bits(VNPU_SYSTEM_CLOCK_STATUS, "_clock"),
                    .resetting = declare("resetting"),
                    .doorbell = declare("doorbell", 32),
                    .completed = declare("completed", 32)});
  sink_("$upscope $end\n");
}

Waveform::Signal Waveform::declare(const std::string& name, int bits) {
  sink_(fmt::format("$var wire {} {} {} $end\n", bits, vcd_identifier(wires_.size()), name));
  wires_.push_back({.bits = bits});
  return wires_.size() - 1;
}

void Waveform::finish(Ending /*ending*/) { write_time(); }

void Waveform::interrupts_changed(const hw::InterruptLines& lines, std::int64_t /*cycle*/) {
  set(line_, lines.line ? 1 : 0);
  for (const Source& source : sources_) {
    set(source.state, (lines.state & source.mask) != 0 ? 1 : 0);
    set(source.enable, (lines.enable & source.mask) != 0 ? 1 : 0);
  }
}

void Waveform::activity_changed(hw::QueueId queue, Activity activity, std::int64_t /*cycle*/) {
  const EngineSignals& engine = engines_.at(queue.device_index());
  set(engine.state, static_cast<std::uint32_t>(activity));
  set(engine.busy, activity == Activity::busy ? 1 : 0);
}

void Waveform::job_started(std::int64_t /*cycle*/) {
  ++running_jobs_;
  set(job_, 1);
}

void Waveform::job_finished(const vnpu_completion& /*record*/, std::int64_t /*cycle*/) {
  --running_jobs_;
  recount_jobs();
  sample_rings();
}

/// A reset ends the job of its core with no event, so no more jobs run than cores have one.
void Waveform::recount_jobs() {
  int busy_cores = 0;
  for (int core = 0; core < std::ssize(cores_); ++core) {
    busy_cores += core_has_job(probe(), core) ? 1 : 0;
  }
  running_jobs_ = std::clamp(running_jobs_, 0, busy_cores);
  set(job_, running_jobs_ > 0 ? 1 : 0);
}

void Waveform::was_reset(hw::ResetCause /*cause*/, std::int64_t /*cycle*/) {
  recount_jobs();
  set(resets_, wires_.at(resets_).value + 1);
  sample_rings();
}

/// A ring without its clock cannot be read, and does not change but for a reset.
void Waveform::sample_rings() {
  for (int core = 0; core < std::ssize(cores_); ++core) {
    const auto peek = [&](std::uint32_t offset) { return peek_core(probe(), core, offset); };
    const bool has_power = core_has_power(probe(), core);
    if (!has_power || (peek(VNPU_SYSTEM_CLOCK_STATUS) & VNPU_SYSTEM_CLOCK_STATUS_CORE_MASK) != 0) {
      set(cores_[core].doorbell, has_power ? peek(VNPU_JOB_DOORBELL) : 0);
      set(cores_[core].completed, has_power ? peek(VNPU_JOB_COMPLETED) : 0);
    }
  }
}

void Waveform::system_changed(const hw::SystemStatus& status, std::int64_t /*cycle*/) {
  const CoreSignals& core = cores_.at(status.core);
  for (const Bit& bit : core.power) {
    set(bit.signal, (status.power & bit.mask) != 0 ? 1 : 0);
  }
  for (const Bit& bit : core.clocks) {
    set(bit.signal, (status.clocks & bit.mask) != 0 ? 1 : 0);
  }
  set(core.resetting, status.is_resetting ? 1 : 0);
  sample_rings();
}

void Waveform::register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) {
  if (access.is_write && took_effect(access) && access.info->id == Register::job_doorbell) {
    set(cores_.at(access.core).doorbell, access.value);
  }
}

void Waveform::cpu_slept(hw::WakeSources /*sources*/) { set(asleep_, 1); }
void Waveform::cpu_woke() { set(asleep_, 0); }

void Waveform::set(Signal signal, std::uint32_t value) {
  if (std::exchange(wires_.at(signal).value, value) != value) {
    write_time();
    write_value(signal);
  }
}

void Waveform::write_value(Signal signal) {
  const Wire& wire = wires_[signal];
  sink_(wire.bits == 1 ? fmt::format("{}{}\n", wire.value, vcd_identifier(signal))
                       : fmt::format("b{:b} {}\n", wire.value, vcd_identifier(signal)));
}

void Waveform::write_time() {
  const std::int64_t now_ps = probe().now_ps();
  if (std::exchange(written_ps_, now_ps) != now_ps) {
    sink_(fmt::format("#{}\n", now_ps));
  }
}

}  // namespace vnpu::testbench
