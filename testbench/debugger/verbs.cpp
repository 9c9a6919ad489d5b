// What the debugger can be told.

#include <fmt/core.h>

#include <array>
#include <utility>
#include <vector>

#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/debugger/debugger.hpp"
#include "testbench/debugger/memory_view.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::size_t kAnyNumber = SIZE_MAX;

}  // namespace

std::span<const Debugger::Verb> Debugger::verbs() {
  static constexpr auto kVerbs = std::to_array<Verb>({
      {"read", "r", "REGISTERS", "show a field, a register, a block or a pattern such as *.status",
       1, 1, &Debugger::read},
      {"write", "w", "REGISTER[.FIELD] VALUE",
       "write as the firmware would; or: write memory|vtcm ADDRESS|SYMBOL [bytes] VALUE...", 2,
       kAnyNumber, &Debugger::write},
      {"dump", "x", "[vtcm] ADDRESS|SYMBOL [BYTES]", "show memory", 1, 3, &Debugger::dump},
      {"translate", "t", "ADDRESS [direct|TABLE]",
       "follow the page table of the job, of direct chains, or at an address", 1, 2,
       &Debugger::translate},
      {"core", "", "[NUMBER [COMMAND]]", "choose the core for the next commands, or for one", 0,
       kAnyNumber, &Debugger::core},
      {"queues", "", "", "show each engine and its unfinished commands", 0, 0, &Debugger::queues},
      {"where", "", "", "show the time and the firmware's position", 0, 0, &Debugger::where},
      {"break", "b", "[EVENT [WHICH]]",
       "stop at: read|write|access [REGISTERS], interrupt [SOURCE], command [NAME|OFFSET] or "
       "memory [read|write] [vtcm] ADDRESS|SYMBOL [BYTES]; alone, list the breakpoints",
       0, 5, &Debugger::add_breakpoint},
      {"delete", "d", "[NUMBER]", "remove a breakpoint, or all", 0, 1,
       &Debugger::delete_breakpoint},
      {"step", "s", "[COMMANDS|TIME]", "run until the next commands start, or for a time (10us)", 0,
       2, &Debugger::step},
      {"continue", "c", "", "run until a breakpoint, a checker's finding or the end", 0, 0,
       &Debugger::resume},
      {"back", "", "[TIME]", "replay the run up to the previous stop, or to a time (10us)", 0, 2,
       &Debugger::back},
      {"help", "h", "", "show this", 0, 0, &Debugger::help},
      {"quit", "q", "", "end the simulation", 0, 0, &Debugger::quit},
  });
  return kVerbs;
}

void Debugger::execute(Words words) {
  if (words.empty()) {
    return;
  }
  const std::string name = to_lower(words.front());
  const Words arguments = words.subspan(1);
  std::vector<std::string> names;
  for (const Verb& verb : verbs()) {
    if (names.emplace_back(verb.name) != name && verb.abbreviation != name) {
      continue;
    }
    if (arguments.size() < verb.fewest_arguments || arguments.size() > verb.most_arguments) {
      throw InputError(fmt::format("{} takes {}", verb.name,
                                   verb.most_arguments == 0 ? "no arguments" : verb.arguments));
    }
    return (this->*verb.execute)(arguments);
  }
  throw InputError(fmt::format("unknown command '{}': the commands are {}{}", name, join(names),
                               did_you_mean(name, names)));
}

void Debugger::require_time_left() const {
  if (run_.ended) {
    throw InputError("the simulation has ended: the device can only be looked at, or taken back");
  }
}

void Debugger::help(Words /*words*/) {
  for (const Verb& verb : verbs()) {
    say(fmt::format("{:<36}{}\n", fmt::format("{} {}", verb.name, verb.arguments), verb.help));
  }
}

void Debugger::core(Words words) {
  const std::int64_t cores = probe().peek(VNPU_ID_CORES).value_or(1);
  const std::int64_t number = words.empty() ? core_ : parse_integer(words[0]);
  if (number < 0 || number >= cores) {
    throw InputError(fmt::format("there is no core {}: this device has {}", number, cores));
  }
  if (words.size() < 2) {
    core_ = static_cast<int>(number);
    return say(fmt::format("core {} of {}\n", core_, cores));
  }
  if (core_is_named_) {
    throw InputError("a command can name only one core");
  }
  const auto restore = [this, chosen = std::exchange(core_, static_cast<int>(number))] {
    core_ = chosen;
    core_is_named_ = false;
  };
  core_is_named_ = true;
  try {
    execute(words.subspan(1));
  } catch (const InputError&) {
    restore();
    throw;
  }
  restore();
}

void Debugger::read(Words words) { say(show_registers(probe(), core_, words[0])); }

void Debugger::write(Words words) {
  require_time_left();
  if (const std::string space = to_lower(words[0]); space == "memory" || space == "vtcm") {
    words = words.subspan(space == "memory" ? 1 : 0);
    const MemoryPlace place = take_place(probe(), words);
    return history_.perform([this, chosen = core_, place, bytes = parse_contents(words)] {
      write_memory(probe(), chosen, place, bytes);
    });
  }
  if (words.size() != 2) {
    throw InputError("write takes REGISTER[.FIELD] VALUE, or memory|vtcm ADDRESS VALUE...");
  }
  const RegisterPart part = find_register_part(probe(), core_, words[0]);
  word_to_write(probe(), core_, part, words[1]);  // to refuse a bad value now
  const auto write_now = [this, chosen = core_, part, value = words[1]] {
    run_.own_access = true;
    probe().write_register(VNPU_CORE_WINDOW(chosen) + part.info->offset,
                           word_to_write(probe(), chosen, part, value));
    run_.own_access = false;
    read_commands(History::Stop::same);
  };
  // The device may be in the middle of the event at which the debugger stopped.
  history_.resume_with([this, write_now] {
    state_ = State::writing;
    probe().call_after(0, write_now);
  });
}

void Debugger::dump(Words words) { say(show_memory(probe(), core_, words)); }

void Debugger::translate(Words words) { say(show_translation(probe(), core_, words)); }

void Debugger::queues(Words /*words*/) {
  say(show_queues(probe(), named_core(), run_.unfinished, run_.starting, notes_));
}

void Debugger::where(Words /*words*/) {
  const FirmwareView* firmware = probe().firmware();
  say(fmt::format("{}{}\n", time_phrase(probe().now_ps()),
                  firmware != nullptr ? ", " + firmware_phrase(*firmware, firmware->state()) : ""));
}

void Debugger::add_breakpoint(Words words) {
  if (!words.empty()) {
    const Breakpoint breakpoint(probe(), named_core(), words);
    breakpoints_.emplace(++last_breakpoint_, breakpoint);
  } else if (breakpoints_.empty()) {
    say("no breakpoints\n");
  }
  for (const auto& [number, breakpoint] : breakpoints_) {
    if (words.empty() || number == last_breakpoint_) {
      say(fmt::format("breakpoint {}: {}\n", number, breakpoint.text()));
    }
  }
}

void Debugger::delete_breakpoint(Words words) {
  if (words.empty()) {
    return breakpoints_.clear();
  }
  const std::int64_t number = parse_integer(words[0]);
  if (std::erase_if(breakpoints_, [&](const auto& entry) { return entry.first == number; }) == 0) {
    throw InputError(fmt::format("there is no breakpoint {}; break lists them", words[0]));
  }
}

void Debugger::run_on(std::int64_t commands, std::int64_t time_ps) {
  history_.resume_with([this, armed = breakpoints_, commands, time_ps] {
    run_.armed = armed;
    run_.commands_to_step = commands;
    if (time_ps > 0) {
      stop_after(time_ps);
    }
    state_ = State::running;
  });
}

void Debugger::step(Words words) {
  require_time_left();
  const std::string amount = words.empty() ? "1" : join({words.begin(), words.end()}, " ");
  if (to_lower(amount).ends_with('s')) {
    return run_on(0, parse_time_ps(amount));
  }
  const std::int64_t commands = parse_integer(amount);
  if (commands < 1) {
    throw InputError(fmt::format("a step has at least 1 command, not {}", amount));
  }
  run_on(commands, 0);
}

/// After the end it leaves, so that a script may continue once too often.
void Debugger::resume(Words /*words*/) { run_.ended ? quit({}) : run_on(0, 0); }

void Debugger::back(Words words) {
  if (!may_replay_) {
    throw InputError("this run cannot be replayed, so there is no going back");
  }
  if (words.empty()) {
    history_.rewind_to_previous_stop();
  } else {
    const std::string time = join({words.begin(), words.end()}, " ");
    history_.rewind_to(parse_duration(time) == 0 ? 0 : parse_time_ps(time),
                       [this](std::int64_t delay_ps) { stop_after(delay_ps); });
  }
  replaying_ = true;
  quit({});
}

void Debugger::quit(Words /*words*/) {
  state_ = State::quit;
  if (!run_.ended) {
    probe().stop();
  }
}

}  // namespace vnpu::testbench
