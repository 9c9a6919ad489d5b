#pragma once

#include <stdexcept>
#include <string>

// Ctrl-C. It ends the process at once, unless some code has offered to stop in good order.
namespace vnpu {

/// Thrown by the code that stopped. The message says where it was.
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(const std::string& where);
};

/// While one exists, Ctrl-C only sets interruption_requested, and its owner is to throw
/// Interrupted. The process still ends if that takes over a few seconds, or at a second Ctrl-C.
class OrderlyStop {
 public:
  OrderlyStop();
  ~OrderlyStop();
  OrderlyStop(const OrderlyStop&) = delete;
  OrderlyStop& operator=(const OrderlyStop&) = delete;
};

/// Cheap enough to ask at each command.
bool interruption_requested();

/// For main. Until it is called no interruption is ever requested, so a program that embeds the
/// libraries keeps its own handling of signals.
void handle_interruptions();

/// Ends the process by SIGINT, so that a shell's loop ends too.
[[noreturn]] void end_as_interrupted();

}  // namespace vnpu
