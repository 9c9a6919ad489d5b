// A connection to QEMU that answers each line with a line, as qtest and QMP do.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "testbench/serve/unix_socket.hpp"

namespace vnpu::testbench {

class LineChannel {
 public:
  /// Lines for which `is_answer` is false are greetings or events, and are skipped.
  LineChannel(UnixConnection connection, bool (*is_answer)(std::string_view line))
      : connection_(std::move(connection)), is_answer_(is_answer) {}

  /// Sends a line, whose answer the next `ask` or `drain` skips.
  void tell(const std::string& line);

  /// Sends a line, and returns its answer.
  std::optional<std::string> ask(const std::string& line);

  /// Waits for all answers, and returns the last. Returns nothing if QEMU has gone, or is silent
  /// for so long: while it stops the guest, its main loop waits for the very access that we serve.
  std::optional<std::string> drain(HostDuration patience = std::chrono::seconds(5));

  /// Whether the last wait for an answer ran out.
  [[nodiscard]] bool is_silent() const { return is_silent_; }

 private:
  UnixConnection connection_;
  bool (*is_answer_)(std::string_view line);
  WireMessage input_;
  std::size_t unanswered_ = 0;
  bool is_silent_ = false;
};

}  // namespace vnpu::testbench
