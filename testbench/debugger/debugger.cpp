// When the debugger stops.

#include "testbench/debugger/debugger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "spec/support/error.hpp"
#include "spec/support/text.hpp"
#include "testbench/debugger/memory_view.hpp"
#include "testbench/hazards/hazard_detector.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

std::vector<std::string> words_before_comment(const std::string& line) {
  std::string text = line.substr(0, line.find('#'));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isspace(letter) != 0; }, ' ');
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

}  // namespace

Debugger::Debugger(Console console, const ProgramNotes* notes)
    : console_(std::move(console)), notes_(notes) {}

void Debugger::begin_simulation() {
  run_ = {};
  state_ = State::running;
  history_.begin();
}

void Debugger::end_simulation() {
  stop_for_warnings();
  run_.ended = true;
}

void Debugger::start() {
  begin_simulation();
  read_commands(History::Stop::landmark);
}

void Debugger::finish(Ending /*ending*/) {
  end_simulation();
  if (state_ != State::quit) {
    say(fmt::format("the simulation ended at {}\n", time_phrase(probe().now_ps())));
    read_commands(History::Stop::landmark);
  }
}

void Debugger::say(std::string_view text) const {
  if (!replaying_) {
    console_.write(text);
  }
}

void Debugger::say_place(const std::string& heading) const {
  say(heading + "\n");
  if (const FirmwareView* firmware = probe().firmware()) {
    say(fmt::format("  {}\n", firmware_phrase(*firmware, firmware->state(), 1)));
  }
}

void Debugger::pause(const std::string& reason) {
  if (state_ != State::quit) {
    say_place(fmt::format("stopped at {}: {}", time_phrase(probe().now_ps()), reason));
    stop_quietly(History::Stop::landmark);
  }
}

void Debugger::stop_quietly(History::Stop stop) {
  if (state_ == State::running || (run_.ended && state_ == State::writing)) {
    read_commands(stop);
  }
}

void Debugger::found(const std::string& check, const std::string& /*text*/, bool is_fatal) {
  if (is_fatal) {
    return;
  }
  run_.warned.push_back(check);
  if (state_ == State::running) {
    probe().call_after(0, [this] { stop_for_warnings(); });
  } else {
    stop_for_warnings();  // of the user's own write
  }
}

void Debugger::stop_for_warnings() {
  if (const std::vector<std::string> checks = std::exchange(run_.warned, {}); !checks.empty()) {
    pause(fmt::format("the checker{} {} warned", checks.size() > 1 ? "s" : "", join(checks)));
  }
}

void Debugger::stop_after(std::int64_t delay_ps) {
  probe().call_after(delay_ps, [this, stops = run_.stops] {
    if (stops == run_.stops) {
      pause("the step is over");
    }
  });
}

void Debugger::read_commands(History::Stop stop) {
  state_ = State::reading;
  ++run_.stops;
  if (history_.visit(probe().now_ps(), stop)) {
    return;
  }
  if (std::exchange(replaying_, false)) {
    say_place("went back to " + time_phrase(probe().now_ps()));
  }
  while (state_ == State::reading) {
    try {
      execute(words_before_comment(console_.read_line().value_or("quit")));
    } catch (const InputError& error) {
      if (!console_.complain(error.what())) {
        quit({});
      }
    }
  }
}

template <typename Matches>
std::optional<int> Debugger::first_breakpoint(Matches matches) const {
  for (const auto& [number, breakpoint] : run_.armed) {
    if (matches(breakpoint)) {
      return number;
    }
  }
  return std::nullopt;
}

template <typename MakeFootprint>
std::string Debugger::vtcm_breakpoint(const hw::IssuedCommand& command, MakeFootprint make) const {
  if (!first_breakpoint([](const Breakpoint& point) { return point.watches_vtcm(); })) {
    return "";
  }
  Footprint footprint;
  try {
    footprint = make();
  } catch (const InputError&) {
    return "";  // too intricate to follow, or about to fault
  }
  const int core = command.queue.core;
  const RingEntry entry = command.sequence == hw::kNoCommand
                              ? RingEntry()
                              : running_job(probe(), core).value_or(RingEntry());
  for (const Access& access : footprint) {
    const CoreSet cores = access.cores != 0 ? access.cores << entry.first_core : only_core(core);
    for (const auto& [number, breakpoint] : run_.armed) {
      if (const auto address = breakpoint.first_match(access, cores, entry.job.vtcm_base)) {
        return fmt::format("breakpoint {}, a {} of VTCM at {:#x}: ", number,
                           access.is_write ? "write" : "read", *address);
      }
    }
  }
  return "";
}

void Debugger::register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) {
  if (run_.own_access) {
    say(access_phrase(access) + "\n");
  } else if (const auto number =
                 first_breakpoint([&](const Breakpoint& point) { return point.matches(access); })) {
    pause(fmt::format("breakpoint {}, {}", *number, access_phrase(access)));
  }
}

void Debugger::interrupts_changed(const hw::InterruptLines& lines, std::int64_t /*cycle*/) {
  const std::uint32_t fired = lines.state & ~std::exchange(run_.pending_sources, lines.state);
  if (const auto number = first_breakpoint(
          [&](const Breakpoint& point) { return point.matches_sources(probe(), fired); })) {
    pause(fmt::format("breakpoint {}, interrupt {}{}", *number, source_names(fired),
                      (fired & lines.enable) == 0 ? " (masked)" : ""));
  }
}

void Debugger::command_issued(const hw::IssuedCommand& command, std::int64_t /*cycle*/) {
  run_.unfinished.insert_or_assign({command.queue.core, command.sequence}, command)
      .first->second.vector_program = nullptr;
}

void Debugger::command_started(const hw::IssuedCommand& command, std::int64_t /*cycle*/) {
  const auto number =
      first_breakpoint([&](const Breakpoint& point) { return point.matches(command); });
  const std::string cause =
      number ? fmt::format("breakpoint {}, ", *number) : vtcm_breakpoint(command, [&] {
        return footprint_of(command.command, command.vector_program);
      });
  const bool stepped = run_.commands_to_step == 1;
  run_.commands_to_step = std::max<std::int64_t>(run_.commands_to_step - 1, 0);
  if (!cause.empty() || stepped) {
    run_.starting = command.queue;
    pause(
        fmt::format("{}{} starts {}", cause, command.queue.name(), show_command(command, notes_)));
    run_.starting.reset();
  }
}

void Debugger::command_completed(const hw::IssuedCommand& command, std::int64_t /*cycle*/) {
  run_.unfinished.erase({command.queue.core, command.sequence});
}

void Debugger::descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t address,
                                  const vnpu_descriptor& descriptor, std::int64_t /*cycle*/) {
  const std::string cause =
      vtcm_breakpoint(chain, [&] { return footprint_of(transfer_of(descriptor), nullptr); });
  if (!cause.empty()) {
    pause(fmt::format("{}{} starts the descriptor at {}", cause, chain.queue.name(),
                      address_phrase(probe(), address)));
  }
}

void Debugger::memory_accessed(const hw::MemoryAccess& access, std::int64_t /*cycle*/) {
  if (const auto number =
          first_breakpoint([&](const Breakpoint& point) { return point.matches(access); })) {
    pause(fmt::format("breakpoint {}, {}", *number, show_access(probe(), access)));
  }
}

/// After a job that ends well, each of its commands has completed.
void Debugger::job_finished(const vnpu_completion& record, std::int64_t /*cycle*/) {
  if (record.status != VNPU_JOB_STATUS_DONE) {
    forget_dropped_commands();
  }
}

void Debugger::was_reset(hw::ResetCause /*cause*/, std::int64_t /*cycle*/) {
  forget_dropped_commands();
}

/// The events of jobs and resets name no core, but they leave its queues empty.
void Debugger::forget_dropped_commands() {
  for (const hw::EngineStatus& engine : probe().engines()) {
    std::erase_if(run_.unfinished, [&](const auto& entry) {
      return engine.entries == 0 && entry.second.queue == engine.queue;
    });
  }
}

}  // namespace vnpu::testbench
