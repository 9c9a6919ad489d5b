#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "testbench/debugger/breakpoint.hpp"
#include "testbench/debugger/history.hpp"
#include "testbench/debugger/views.hpp"
#include "testbench/probe/probe.hpp"

// The interactive debugger behind `vnpu debug`, and behind gdb's `monitor`.

namespace vnpu::testbench {

struct Console {
  /// Returns the next command, or nothing at the end of the input, which quits the debugger.
  std::function<std::optional<std::string>()> read_line;
  TextSink write;
  /// Called for a bad command. Returns whether to carry on: true at a terminal, false in a script.
  std::function<bool(const std::string& message)> complain;
};

/// A command-line debugger for the NPU. It reads its commands from within the callback of the event
/// that stopped it, so it stops exactly at that event, on any platform. It also stops at time 0 and
/// after the simulation has ended.
class Debugger : public Instrument {
 public:
  /// `notes` map commands to layers, and must outlive the debugger.
  explicit Debugger(Console console, const ProgramNotes* notes = nullptr);

  /// Stops on the caller's behalf.
  void pause(const std::string& reason);
  /// Stops for a checker's warning, once the device has finished its cycle and so has latched what
  /// went wrong. A fatal finding ends the simulation instead. `text` is the whole finding.
  virtual void found(const std::string& check, const std::string& text, bool is_fatal);

  /// Enables the command `back`. The owner must then, for as long as a simulation ends with
  /// is_replaying, attach the debugger to another that starts as the first did.
  void allow_replays() { may_replay_ = true; }
  /// From the command `back` until its moment is reached. The user has seen this output before.
  [[nodiscard]] bool is_replaying() const { return replaying_; }
  [[nodiscard]] bool wants_new_simulation() const { return replaying_ && state_ == State::quit; }

  void start() override;
  void finish(Ending ending) override;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t cycle) override;
  void interrupts_changed(const hw::InterruptLines& lines, std::int64_t cycle) override;
  void command_issued(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void command_started(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void command_completed(const hw::IssuedCommand& command, std::int64_t cycle) override;
  void descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t address,
                          const vnpu_descriptor& descriptor, std::int64_t cycle) override;
  void memory_accessed(const hw::MemoryAccess& access, std::int64_t cycle) override;
  void job_finished(const vnpu_completion& record, std::int64_t cycle) override;
  void was_reset(hw::ResetCause cause, std::int64_t cycle) override;

 protected:
  // The parts of start and finish that do not stop.
  void begin_simulation();
  void end_simulation();
  /// Reads commands until one resumes the run, unless that has been given up.
  void stop_quietly(History::Stop stop);
  void say(std::string_view text) const;
  [[nodiscard]] History& history() { return history_; }

 private:
  using Words = std::span<const std::string>;
  using Breakpoints = std::map<int, Breakpoint>;

  enum class State : std::uint8_t {
    reading,  // waiting for the user's commands
    running,
    writing,  // a register write, which needs a delta cycle
    quit,
  };

  struct Verb {
    const char* name;
    const char* abbreviation;
    const char* arguments;
    const char* help;
    std::size_t fewest_arguments;
    std::size_t most_arguments;
    void (Debugger::*execute)(Words);
  };

  /// What starts afresh with each simulation.
  struct Run {
    bool ended = false;
    bool own_access = false;
    Breakpoints armed;  // in a replay, those of that time
    std::int64_t commands_to_step = 0;
    std::int64_t stops = 0;  // lets a timed step detect that something else stopped the run
    std::vector<std::string> warned;
    std::uint32_t pending_sources = 0;
    UnfinishedCommands unfinished;
    std::optional<hw::QueueId> starting;
  };

  static std::span<const Verb> verbs();

  void read_commands(History::Stop stop);
  void execute(Words words);
  void require_time_left() const;
  [[nodiscard]] std::optional<int> named_core() const {
    return core_is_named_ ? std::optional(core_) : std::nullopt;
  }
  void run_on(std::int64_t commands, std::int64_t time_ps);
  void stop_after(std::int64_t delay_ps);
  void stop_for_warnings();
  void forget_dropped_commands();
  void say_place(const std::string& heading) const;
  template <typename Matches>
  std::optional<int> first_breakpoint(Matches matches) const;
  /// "breakpoint 1, a write of VTCM at 0x40: ", or "" if none is met.
  template <typename MakeFootprint>
  std::string vtcm_breakpoint(const hw::IssuedCommand& command, MakeFootprint make) const;

  void help(Words words);
  void core(Words words);
  void read(Words words);
  void write(Words words);
  void dump(Words words);
  void translate(Words words);
  void queues(Words words);
  void where(Words words);
  void add_breakpoint(Words words);
  void delete_breakpoint(Words words);
  void step(Words words);
  void resume(Words words);
  void back(Words words);
  void quit(Words words);

  Console console_;
  const ProgramNotes* notes_;
  State state_ = State::running;
  int core_ = 0;
  bool core_is_named_ = false;  // by the command that is being executed
  Breakpoints breakpoints_;
  int last_breakpoint_ = 0;
  History history_;
  bool may_replay_ = false;
  bool replaying_ = false;
  Run run_;
};

}  // namespace vnpu::testbench
