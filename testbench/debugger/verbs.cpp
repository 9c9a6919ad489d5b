// What the debugger can be told.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/debugger/debugger.hpp"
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

std::span<const Debugger::Verb> Debugger::verbs() {
  static constexpr auto kVerbs = std::to_array<Verb>({
      {"read", "r", "REGISTERS", "show a field, a register, a block or a pattern such as *.status",
       1, 1, &Debugger::read},
      {"write", "w", "REGISTER[.FIELD] VALUE", "write as the firmware would", 2, 2,
       &Debugger::write},
      {"dump", "x", "[vtcm] ADDRESS|SYMBOL [BYTES]", "show memory", 1, 3, &Debugger::dump},
      {"queues", "", "", "show each engine and its unfinished commands", 0, 0, &Debugger::queues},
      {"where", "", "", "show the time and the firmware's position", 0, 0, &Debugger::where},
      {"break", "b", "[EVENT [WHICH]]",
       "stop at: read|write|access [REGISTERS], interrupt [SOURCE] or command [NAME|OFFSET]; "
       "alone, list the breakpoints",
       0, 2, &Debugger::add_breakpoint},
      {"delete", "d", "[NUMBER]", "remove a breakpoint, or all", 0, 1,
       &Debugger::delete_breakpoint},
      {"step", "s", "[COMMANDS|TIME]", "run until the next commands start, or for a time (10us)", 0,
       2, &Debugger::step},
      {"continue", "c", "", "run until a breakpoint, a checker's finding or the end", 0, 0,
       &Debugger::resume},
      {"help", "h", "", "show this", 0, 0, &Debugger::help},
      {"quit", "q", "", "end the simulation", 0, 0, &Debugger::quit},
  });
  return kVerbs;
}

void Debugger::execute(const std::string& line) {
  const std::vector<std::string> words = words_before_comment(line);
  if (words.empty()) {
    return;
  }
  const std::string name = to_lower(words.front());
  const Words arguments = std::span(words).subspan(1);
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
  if (ended_) {
    throw InputError("the simulation has ended: the device can only be looked at");
  }
}

void Debugger::help(Words /*words*/) {
  for (const Verb& verb : verbs()) {
    console_.write(
        fmt::format("{:<36}{}\n", fmt::format("{} {}", verb.name, verb.arguments), verb.help));
  }
}

void Debugger::read(Words words) { console_.write(show_registers(probe(), words[0])); }

void Debugger::write(Words words) {
  require_time_left();
  const RegisterPart part = find_register_part(probe(), words[0]);
  word_to_write(probe(), part, words[1]);  // to refuse a bad value now
  // The device may be in the middle of the event at which the debugger stopped.
  state_ = State::writing;
  probe().call_after(0, [this, part, value = words[1]] {
    own_access_ = true;
    probe().write_register(part.info->offset, word_to_write(probe(), part, value));
    own_access_ = false;
    read_commands();
  });
}

void Debugger::dump(Words words) { console_.write(show_memory(probe(), words)); }

void Debugger::queues(Words /*words*/) {
  console_.write(show_queues(probe(), unfinished_, starting_, notes_));
}

void Debugger::where(Words /*words*/) {
  const FirmwareView* firmware = probe().firmware();
  console_.write(
      fmt::format("{}{}\n", time_phrase(probe().now_ps()),
                  firmware != nullptr ? ", " + firmware_phrase(*firmware, firmware->state()) : ""));
}

void Debugger::add_breakpoint(Words words) {
  if (!words.empty()) {
    const Breakpoint breakpoint(words);
    breakpoints_.emplace(++last_breakpoint_, breakpoint);
  } else if (breakpoints_.empty()) {
    console_.write("no breakpoints\n");
  }
  for (const auto& [number, breakpoint] : breakpoints_) {
    if (words.empty() || number == last_breakpoint_) {
      console_.write(fmt::format("breakpoint {}: {}\n", number, breakpoint.text()));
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

void Debugger::step(Words words) {
  require_time_left();
  const std::string amount = words.empty() ? "1" : join({words.begin(), words.end()}, " ");
  if (to_lower(amount).ends_with('s')) {
    probe().call_after(parse_time_ps(amount), [this, stops = stops_] {
      if (stops == stops_) {
        pause("the step is over");
      }
    });
  } else {
    const std::int64_t commands = parse_integer(amount);
    if (commands < 1) {
      throw InputError(fmt::format("a step has at least 1 command, not {}", amount));
    }
    commands_to_step_ = commands;
  }
  state_ = State::running;
}

/// After the end it leaves, so that a script may continue once too often.
void Debugger::resume(Words /*words*/) { state_ = ended_ ? State::quit : State::running; }

void Debugger::quit(Words /*words*/) {
  state_ = State::quit;
  if (!ended_) {
    probe().stop();
  }
}

}  // namespace vnpu::testbench
