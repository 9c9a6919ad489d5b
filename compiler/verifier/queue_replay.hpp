#pragma once

#include <deque>
#include <string>
#include <vector>

#include "compiler/verifier/access_checker.hpp"

namespace vnpu::compiler {

/// What the verifier keeps of a command while it stands in a queue.
struct QueuedCommand {
  enum class Kind : std::uint8_t { wait, signal, access };

  Kind kind = Kind::access;
  CommandPlace place;
  std::int64_t counter = 0;
  std::int64_t value = 0;
  Footprint footprint;
  bool ordered = false;
};

/// Runs each queue as far as its waits allow, and gives what it runs to an AccessChecker. Counters
/// only rise, so if this order deadlocks, every order does.
class QueueReplay {
 public:
  QueueReplay(const Program& program, std::int64_t queue_depth, AccessChecker& checker,
              Findings& findings, WorkBudget& budget);

  /// Each returns false after reporting a deadlock.
  bool issue(QueuedCommand command);
  /// The sequencer waits at `offset` for every queue to empty.
  bool drain(std::int64_t offset);

 private:
  void advance();
  bool run(const QueuedCommand& command);
  bool report_deadlock(std::int64_t offset, const std::string& reason);

  const Program& program_;
  std::size_t queue_depth_;
  AccessChecker& checker_;
  Findings& findings_;
  WorkBudget& budget_;
  Queues queues_;
  std::vector<std::deque<QueuedCommand>> pending_;  // by queue
};

}  // namespace vnpu::compiler
