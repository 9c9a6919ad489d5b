#include "spec/support/interruption.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>
#include <utility>

namespace vnpu {
namespace {

constexpr unsigned kOrderlyStopSeconds = 3;

std::atomic<int> orderly_stops = 0;
std::atomic<bool> requested = false;
thread_local const std::atomic<bool>* flag_of_thread = nullptr;

void set_signal_handler(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  sigaction(signal, &action, nullptr);
}

void end_at_once(int /*signal*/) {
  const std::string_view message =
      isatty(STDERR_FILENO) != 0 ? "\r\x1b[Kvnpu: interrupted\n" : "vnpu: interrupted\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  end_as_interrupted();
}

void request_stop(int signal) {
  if (orderly_stops == 0 || requested.exchange(true)) {
    end_at_once(signal);
  }
  alarm(kOrderlyStopSeconds);
}

}  // namespace

Interrupted::Interrupted(const std::string& where) : std::runtime_error(where) {
  if (requested) {
    alarm(0);  // writing the traces may take longer
  }
}

OrderlyStop::OrderlyStop() { ++orderly_stops; }

OrderlyStop::~OrderlyStop() { --orderly_stops; }

InterruptionScope::InterruptionScope(const std::atomic<bool>& flag)
    : outer_(std::exchange(flag_of_thread, &flag)) {}

InterruptionScope::~InterruptionScope() { flag_of_thread = outer_; }

bool interruption_requested() {
  return requested.load(std::memory_order_relaxed) ||
         (flag_of_thread != nullptr && flag_of_thread->load(std::memory_order_relaxed));
}

void handle_interruptions() {
  struct sigaction inherited {};
  sigaction(SIGINT, nullptr, &inherited);
  if (inherited.sa_handler != SIG_IGN) {  // as a script's background job has it
    set_signal_handler(SIGALRM, end_at_once);
    set_signal_handler(SIGINT, request_stop);
  }
}

void end_as_interrupted() {
  set_signal_handler(SIGINT, SIG_DFL);
  static_cast<void>(std::raise(SIGINT));
  _exit(128 + SIGINT);  // process 1 of a container outlives the signal
}

}  // namespace vnpu
