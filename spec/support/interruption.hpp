#pragma once

#include <atomic>
#include <stdexcept>
#include <string>

// Handles Ctrl-C, which ends the process at once unless some code has offered to stop cleanly.
namespace vnpu {

/// Thrown by code that stopped for Ctrl-C. The message says what it was doing.
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(const std::string& where);
};

/// While one of these exists, Ctrl-C only sets interruption_requested, and the owner must then
/// throw Interrupted. The process still ends if that takes more than a few seconds, or at a second
/// Ctrl-C.
class OrderlyStop {
 public:
  OrderlyStop();
  ~OrderlyStop();
  OrderlyStop(const OrderlyStop&) = delete;
  OrderlyStop& operator=(const OrderlyStop&) = delete;
};

/// For a program that handles Ctrl-C itself. While one of these exists, setting `flag` from any
/// thread requests an interruption of this thread alone.
class InterruptionScope {
 public:
  explicit InterruptionScope(const std::atomic<bool>& flag);
  ~InterruptionScope();
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;

 private:
  const std::atomic<bool>* outer_;
};

/// Cheap enough to call for each simulated command.
bool interruption_requested();

/// Installs the signal handler; main calls it. A program that embeds the libraries keeps its own
/// signal handling.
void handle_interruptions();

/// Ends the process by SIGINT, so that a shell loop around it stops too.
[[noreturn]] void end_as_interrupted();

}  // namespace vnpu
