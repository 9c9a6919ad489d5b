// When the debugger stops.

#include "testbench/debugger/debugger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "spec/support/error.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {

Debugger::Debugger(Console console, const ProgramNotes* notes)
    : console_(std::move(console)), notes_(notes) {}

void Debugger::start() { read_commands(); }

void Debugger::finish(Ending /*ending*/) {
  ended_ = true;
  if (state_ != State::quit) {
    console_.write(fmt::format("the simulation ended at {}\n", time_phrase(probe().now_ps())));
    read_commands();
  }
}

void Debugger::pause(const std::string& reason) {
  if (state_ == State::quit) {
    return;
  }
  console_.write(fmt::format("stopped at {}: {}\n", time_phrase(probe().now_ps()), reason));
  if (const FirmwareView* firmware = probe().firmware()) {
    console_.write(fmt::format("  {}\n", firmware_phrase(*firmware, firmware->state())));
  }
  if (state_ == State::running) {
    read_commands();
  }
}

void Debugger::read_commands() {
  state_ = State::reading;
  commands_to_step_ = 0;
  ++stops_;
  while (state_ == State::reading) {
    try {
      execute(console_.read_line().value_or("quit"));
    } catch (const InputError& error) {
      if (!console_.complain(error.what())) {
        quit({});
      }
    }
  }
}

template <typename Matches>
std::optional<int> Debugger::first_breakpoint(Matches matches) const {
  for (const auto& [number, breakpoint] : breakpoints_) {
    if (matches(breakpoint)) {
      return number;
    }
  }
  return std::nullopt;
}

void Debugger::register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) {
  if (own_access_) {
    console_.write(access_phrase(access) + "\n");
  } else if (const auto number =
                 first_breakpoint([&](const Breakpoint& point) { return point.matches(access); })) {
    pause(fmt::format("breakpoint {}, {}", *number, access_phrase(access)));
  }
}

void Debugger::interrupts_changed(const hw::InterruptLines& lines, std::int64_t /*cycle*/) {
  const std::uint32_t fired = lines.state & ~std::exchange(pending_sources_, lines.state);
  if (const auto number =
          first_breakpoint([&](const Breakpoint& point) { return point.matches_sources(fired); })) {
    pause(fmt::format("breakpoint {}, interrupt {}{}", *number, source_names(fired),
                      (fired & lines.enable) == 0 ? " (masked)" : ""));
  }
}

void Debugger::command_issued(const hw::IssuedCommand& command, std::int64_t /*cycle*/) {
  unfinished_.insert_or_assign({command.queue.core, command.sequence}, command)
      .first->second.vector_program = nullptr;
}

void Debugger::command_started(const hw::IssuedCommand& command, std::int64_t /*cycle*/) {
  const auto number =
      first_breakpoint([&](const Breakpoint& point) { return point.matches(command); });
  const bool stepped = commands_to_step_ == 1;
  commands_to_step_ = std::max<std::int64_t>(commands_to_step_ - 1, 0);
  if (number || stepped) {
    starting_ = command.queue;
    pause(fmt::format("{}{} starts {}", number ? fmt::format("breakpoint {}, ", *number) : "",
                      command.queue.name(), show_command(command, notes_)));
    starting_.reset();
  }
}

void Debugger::command_completed(const hw::IssuedCommand& command, std::int64_t /*cycle*/) {
  unfinished_.erase({command.queue.core, command.sequence});
}

void Debugger::job_finished(const vnpu_completion& /*record*/, std::int64_t /*cycle*/) {
  unfinished_.clear();
}

void Debugger::was_reset(hw::ResetCause /*cause*/, std::int64_t /*cycle*/) { unfinished_.clear(); }

}  // namespace vnpu::testbench
