#include "compiler/verifier/queue_replay.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace vnpu::compiler {

QueueReplay::QueueReplay(const Program& program, std::int64_t queue_depth, AccessChecker& checker,
                         Findings& findings, WorkBudget& budget)
    : program_(program),
      queue_depth_(queue_depth),
      checker_(checker),
      findings_(findings),
      budget_(budget),
      queues_(program.fingerprint),
      pending_(queues_.count()) {}

bool QueueReplay::issue(QueuedCommand command) {
  const CommandPlace place = command.place;
  std::deque<QueuedCommand>& queue = pending_[place.queue];
  if (queue.size() >= queue_depth_) {
    return report_deadlock(place.offset,
                           fmt::format("finds the queue of {} full with {} commands",
                                       queues_.name(place.queue).text(), queue.size()));
  }
  checker_.order().issue(place.queue, place.sequence);
  if (command.kind == QueuedCommand::Kind::signal) {
    checker_.claim_counter(place, command.counter);
  }
  if (queue.empty() && run(command)) {
    if (command.kind == QueuedCommand::Kind::signal) {
      advance();
    }
    return true;
  }
  queue.push_back(std::move(command));
  return place.queue != Queues::kSequencer || report_deadlock(place.offset, "is never met");
}

bool QueueReplay::drain(std::int64_t offset) {
  return std::ranges::all_of(pending_, [](const auto& queue) { return queue.empty(); }) ||
         report_deadlock(offset, "waits for queues that never empty");
}

void QueueReplay::advance() {
  for (bool progressed = true; progressed;) {
    progressed = false;
    for (std::deque<QueuedCommand>& queue : pending_) {
      while (!queue.empty() && run(queue.front())) {
        queue.pop_front();
        progressed = true;
      }
    }
  }
}

bool QueueReplay::run(const QueuedCommand& command) {
  HappensBefore& order = checker_.order();
  const int queue = command.place.queue;
  order.reach(queue, command.place.sequence);
  switch (command.kind) {
    case QueuedCommand::Kind::wait:
      order.wait(queue, command.counter, command.value);
      return order.counter_value(command.counter) >= command.value;
    case QueuedCommand::Kind::signal:
      order.signal(queue, command.counter, command.value);
      break;
    case QueuedCommand::Kind::access:
      checker_.access(command.place, command.footprint, command.ordered, budget_);
      break;
  }
  return true;
}

bool QueueReplay::report_deadlock(std::int64_t offset, const std::string& reason) {
  findings_.add(FindingKind::deadlock, offset, {}, [&] {
    std::string message = describe_command(program_, offset) + " " + reason;
    for (const std::deque<QueuedCommand>& queue : pending_) {
      if (!queue.empty()) {
        const QueuedCommand& wait = queue.front();
        message += fmt::format("; {} is held by {}, which needs counter {} to reach {}, not {}",
                               queues_.name(wait.place.queue).text(),
                               describe_command(program_, wait.place.offset), wait.counter,
                               wait.value, checker_.order().counter_value(wait.counter));
      }
    }
    return message;
  });
  return false;
}

}  // namespace vnpu::compiler
