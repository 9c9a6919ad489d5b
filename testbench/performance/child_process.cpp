#include "testbench/performance/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "spec/support/error.hpp"

namespace vnpu::testbench {

ChildProcess::ChildProcess(std::vector<std::string> command, const std::string& folder,
                           const std::string& output_path, const std::string& error_path) {
  // Where the caller has this signal ignored, children vanish without a status.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  std::vector<char*> words;
  for (std::string& word : command) {
    words.push_back(word.data());
  }
  words.push_back(nullptr);

  constexpr int kCreate = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_path.c_str(), kCreate, 0666);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, error_path.c_str(), kCreate, 0666);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  const int error = posix_spawn(&id_, words.front(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw InputError(fmt::format("cannot start '{}' in '{}': {}", command.front(), folder,
                                 std::generic_category().message(error)));
  }
}

ChildProcess::~ChildProcess() {
  if (id_ != 0) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
}

std::optional<int> ChildProcess::poll() {
  int status = 0;
  if (id_ == 0 || waitpid(id_, &status, WNOHANG) != id_) {
    return std::nullopt;
  }
  id_ = 0;
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

double ChildProcess::elapsed_s() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

}  // namespace vnpu::testbench
