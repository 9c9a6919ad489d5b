#pragma once

#include <cstdint>
#include <optional>
#include <string>

// The outcome of a run of a user's driver.

namespace vnpu::testbench {

/// How the software on a platform ended, as the platform tells it.
struct PlatformEnd {
  enum class Outcome : std::uint8_t {
    exited,   // with `exit_code`
    failed,   // it hung or crashed, as `failure` says
    stopped,  // from outside: by a debugger, an instrument or sc_pause
  };

  Outcome outcome = Outcome::stopped;
  std::int32_t exit_code = 0;
  std::string failure;
  double simulated_s = 0;
  std::optional<std::int64_t> instructions;  // if the platform counts them
};

}  // namespace vnpu::testbench
