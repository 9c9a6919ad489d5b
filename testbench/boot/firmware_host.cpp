#include "testbench/boot/firmware_host.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "spec/support/error.hpp"
#include "spec/support/interruption.hpp"
#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

namespace fs = std::filesystem;

FirmwareHost::FileAnswer use_file(int file, const FirmwareHost::FileRequest& request) {
  using enum FirmwareHost::FileRequest::Kind;
  struct stat status {};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
    return {.error = S_ISDIR(status.st_mode) ? EISDIR : EACCES};
  }
  FirmwareHost::FileAnswer answer{.length = status.st_size};
  if (request.kind == read) {
    answer.data.resize(request.bytes);
    const ssize_t count = pread(file, answer.data.data(), answer.data.size(), request.offset);
    answer.error = count < 0 ? errno : 0;
    answer.data.resize(std::max<ssize_t>(count, 0));
  } else if (request.kind == write) {
    const ssize_t count = pwrite(file, request.data.data(), request.data.size(), request.offset);
    if (count != std::ssize(request.data)) {
      answer.error = count < 0 ? errno : ENOSPC;
    }
  }
  return answer;
}

int open_console_input(const std::string& path) {
  const auto refusal = [&](int error) {
    return InputError(fmt::format("--uart-input: cannot read {}: {}", path,
                                  std::generic_category().message(error)));
  };
  if (std::error_code ignored; path != "-" && fs::is_directory(path, ignored)) {
    throw refusal(EISDIR);
  }
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY);
  if (file < 0) {
    throw refusal(errno);
  }
  return file;
}

}  // namespace

FirmwareHost::FirmwareHost(Options options) : options_(std::move(options)) {
  if (options_.folder) {
    std::error_code error;
    folder_ = fs::canonical(*options_.folder, error);
    if (error || !fs::is_directory(folder_, error)) {
      throw InputError(fmt::format("--host-dir: {} is not a folder", *options_.folder));
    }
  }
  if (options_.input) {
    input_ = open_console_input(*options_.input);
  }
}

FirmwareHost::~FirmwareHost() {
  if (input_ >= 0) {
    close(input_);
  }
}

void FirmwareHost::begin() { position_ = {}; }

void FirmwareHost::print(char character) {
  if (options_.keeps_history) {
    const std::size_t index = position_.printed++;
    if (index < transcript_.size() && transcript_[index] == character) {
      return;
    }
    if (index < transcript_.size()) {  // the run has taken another course, so start the line again
      transcript_.resize(index);
      const std::size_t line = transcript_.rfind('\n') + 1;
      std::ranges::for_each(transcript_.substr(line), options_.console);
    }
    transcript_ += character;
  }
  options_.console(character);
}

void FirmwareHost::look_for_input(int patience_ms) {
  if (!is_open() || peek() || ++position_.polls <= most_polls_) {
    return;
  }
  most_polls_ = position_.polls;
  std::fflush(stdout);  // a prompt may lack its newline
  if (pollfd wanted{.fd = input_, .events = POLLIN}; ::poll(&wanted, 1, patience_ms) <= 0) {
    return;
  }
  std::array<std::uint8_t, 4096> buffer{};
  const ssize_t count = read(input_, buffer.data(), buffer.size());
  if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) {
    closed_at_ = position_.polls;
  }
  for (ssize_t index = 0; index < count; ++index) {
    arrivals_.push_back({buffer.at(index), position_.polls});
  }
}

void FirmwareHost::poll(bool is_patient) {
  look_for_input(is_patient ? kPatienceMs : 0);
  if (is_patient) {
    on_wait();
  }
}

std::optional<std::uint8_t> FirmwareHost::peek() const {
  const bool has_come =
      position_.taken < arrivals_.size() && arrivals_[position_.taken].poll <= position_.polls;
  return has_come ? std::optional(arrivals_[position_.taken].byte) : std::nullopt;
}

std::optional<std::uint8_t> FirmwareHost::await_input() {
  constexpr int kLongPatienceMs = 100;
  while (!peek() && is_open() && !interruption_requested()) {
    look_for_input(kLongPatienceMs);
  }
  const std::optional<std::uint8_t> byte = peek();
  if (byte) {
    take();
  }
  return byte;
}

FirmwareHost::FileAnswer FirmwareHost::request(const FileRequest& request) {
  if (!options_.keeps_history) {
    return carry_out(request);
  }
  const std::size_t index = position_.requests++;
  if (index >= answered_.size() || answered_[index].first != request) {
    answered_.resize(index);
    answered_.emplace_back(request, carry_out(request));
  }
  return answered_[index].second;
}

std::optional<fs::path> FirmwareHost::resolve(const std::string& path, bool follows_link) const {
  const fs::path given = folder_ / path;
  const fs::path name = given.filename();
  const bool keeps_name = !follows_link && !name.empty() && name != "." && name != "..";
  std::error_code error;
  const fs::path followed = fs::weakly_canonical(keeps_name ? given.parent_path() : given, error);
  fs::path whole = keeps_name ? followed / name : followed;
  const fs::path within = whole.lexically_relative(folder_);
  if (options_.folder && !error && !within.empty() && *within.begin() != ".." && within != "." &&
      path.find('\0') == std::string::npos &&
      // What follows a missing folder is resolved only as text, which might uncover a link.
      fs::weakly_canonical(followed, error) == followed) {
    return whole;
  }
  if (options_.on_note) {
    options_.on_note(fmt::format(
        "note: the firmware may not use the host's file '{}': {}\n", printable(path),
        options_.folder ? "it is not within --host-dir" : "allow a folder with --host-dir"));
  }
  return std::nullopt;
}

FirmwareHost::FileAnswer FirmwareHost::carry_out(const FileRequest& request) const {
  const bool opens =
      request.kind != FileRequest::Kind::remove && request.kind != FileRequest::Kind::rename;
  const std::optional<fs::path> path = resolve(request.path, opens);
  if (!path) {
    return {.error = EACCES};
  }
  if (request.kind == FileRequest::Kind::remove) {
    return {.error = unlink(path->c_str()) == 0 ? 0 : errno};
  }
  if (request.kind == FileRequest::Kind::rename) {
    const std::optional<fs::path> renamed = resolve(request.data, false);
    if (!renamed) {
      return {.error = EACCES};
    }
    return {.error = std::rename(path->c_str(), renamed->c_str()) == 0 ? 0 : errno};
  }
  // A link that is still there dangles, and might lead out of the folder.
  const int file = open(path->c_str(), request.flags | O_NOFOLLOW | O_NONBLOCK, 0666);
  if (file < 0) {
    return {.error = errno};
  }
  FileAnswer answer = use_file(file, request);
  close(file);
  return answer;
}

}  // namespace vnpu::testbench
