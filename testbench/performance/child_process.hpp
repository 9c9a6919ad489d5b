#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace vnpu::testbench {

/// A command that runs beside this process, without a shell. The destructor kills it.
class ChildProcess {
 public:
  /// Starts it in `folder`, with its output in two files. A failure to is an InputError.
  ChildProcess(std::vector<std::string> command, const std::string& folder,
               const std::string& output_path, const std::string& error_path);
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// Nothing while it runs. Then, once, its exit status, or minus the signal that ended it.
  std::optional<int> poll();

  [[nodiscard]] double elapsed_s() const;

 private:
  pid_t id_ = 0;  // 0 once it has ended
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace vnpu::testbench
