#include "spec/support/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <system_error>

#include "spec/support/byte_order_mark.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"

namespace vnpu {
namespace {

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using OpenFile = std::unique_ptr<std::FILE, FileCloser>;

[[noreturn]] void fail_on_file(std::string_view action, const std::string& path, int error) {
  throw InputError(
      fmt::format("cannot {} '{}': {}", action, path, std::generic_category().message(error)));
}

/// The open descriptor for which a path such as /dev/stdout or /dev/fd/3 stands.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "/dev/stdout" || path == "/dev/stderr") {
    return path == "/dev/stdout" ? STDOUT_FILENO : STDERR_FILENO;
  }
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(folder)) {
      const char* end = path.data() + path.size();
      int descriptor = 0;
      const auto [stop, error] = std::from_chars(path.data() + folder.size(), end, descriptor);
      return error == std::errc() && stop == end ? std::optional(descriptor) : std::nullopt;
    }
  }
  return std::nullopt;
}

bool appends(int descriptor) {
  const int flags = fcntl(descriptor, F_GETFL);
  return flags >= 0 && (flags & O_APPEND) != 0;
}

// These return zero, or the errno of the failure.

int write_all(std::FILE* file, std::span<const uint8_t> bytes) {
  const bool written =
      file != nullptr &&
      (bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size()) &&
      std::fflush(file) == 0;
  return written ? 0 : errno;
}

int write_and_close(OpenFile file, std::span<const uint8_t> bytes) {
  const int error = write_all(file.get(), bytes);
  // A network file system may report a full disk only at the close.
  return error == 0 && std::fclose(file.release()) != 0 ? errno : error;
}

int write_in_place(const std::string& path, std::span<const uint8_t> bytes) {
  return write_and_close(OpenFile(std::fopen(path.c_str(), "wb")), bytes);
}

/// Writes after what the descriptor has had so far, which opening its file again would erase.
int write_to_descriptor(int descriptor, std::span<const uint8_t> bytes) {
  static_cast<void>(std::fflush(stdout));
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  OpenFile file(copy < 0 ? nullptr : fdopen(copy, "wb"));
  if (!file) {
    const int error = errno;
    close(copy);
    return error;
  }
  return write_and_close(std::move(file), bytes);
}

/// The file gets its name only when it is whole, so even a killed process leaves no part of it.
/// Not every file system can do that.
int write_and_name(const std::filesystem::path& path, std::span<const uint8_t> bytes) {
  const std::string folder = path.has_parent_path() ? path.parent_path().string() : ".";
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  const OpenFile file(descriptor < 0 ? nullptr : fdopen(descriptor, "wb"));
  if (file) {
    const int error = write_all(file.get(), bytes);
    if (error != 0 || linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", descriptor).c_str(),
                             AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) {
      return error;
    }
  }
  return write_in_place(path, bytes);
}

/// A symbolic link stays, and the file that it names is replaced or made.
int write_and_rename(const std::string& path, std::span<const uint8_t> bytes) {
  constexpr int kMostLinks = 40;  // as in Linux
  std::filesystem::path destination = path;
  for (int links = 0;; ++links) {
    std::error_code is_no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(destination, is_no_link);
    if (is_no_link) {
      break;
    }
    if (links == kMostLinks) {
      return ELOOP;
    }
    destination = destination.parent_path() / target;
  }
  const std::string temporary = fmt::format("{}.{}.tmp", destination.string(), getpid());
  int error = write_and_name(temporary, bytes);
  if (struct stat old{}; error == 0 && stat(destination.c_str(), &old) == 0) {
    chmod(temporary.c_str(), old.st_mode & 0777);  // a file system without permissions may refuse
  }
  if (error == 0 && std::rename(temporary.c_str(), destination.c_str()) != 0) {
    error = errno;
  }
  if (error != 0) {
    unlink(temporary.c_str());
  }
  return error;
}

}  // namespace

std::vector<uint8_t> read_file(const std::string& path, int64_t limit_bytes) {
  const OpenFile file(std::fopen(path.c_str(), "rb"));
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) {
    fail_on_file("read", path, errno);
  }
  // A pipe has no size, so read on until a read falls short.
  std::vector<uint8_t> bytes;
  int64_t known_bytes = S_ISREG(status.st_mode) ? status.st_size : 0;
  while (known_bytes <= limit_bytes) {
    const size_t filled = bytes.size();
    bytes.resize(known_bytes + (64 * kKiB));
    const size_t wanted = bytes.size() - filled;
    const size_t received = std::fread(bytes.data() + filled, 1, wanted, file.get());
    if (std::ferror(file.get()) != 0) {
      fail_on_file("read", path, errno);
    }
    bytes.resize(filled + received);
    known_bytes = std::ssize(bytes);
    if (received < wanted && known_bytes <= limit_bytes) {
      return bytes;
    }
  }
  throw InputError(fmt::format("cannot read '{}': it is larger than the limit of {}", path,
                               format_bytes(limit_bytes)));
}

std::string read_text_file(const std::string& path, int64_t limit_bytes) {
  const std::vector<uint8_t> bytes = read_file(path, limit_bytes);
  std::string_view rest(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (rest.find('\0') != std::string_view::npos) {
    throw InputError(
        fmt::format("cannot read '{}': it is binary or UTF-16; save it as text in UTF-8", path));
  }
  rest = without_byte_order_mark(rest);
  std::string text;
  text.reserve(rest.size());
  for (size_t end = rest.find('\r'); end != std::string_view::npos; end = rest.find('\r')) {
    text.append(rest.substr(0, end)).push_back('\n');
    rest.remove_prefix(end + (rest.substr(end).starts_with("\r\n") ? 2 : 1));
  }
  text.append(rest);
  return text;
}

void write_file(const std::string& path, std::span<const uint8_t> bytes) {
  struct stat status {};
  int error = 0;
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    error = write_in_place(path, bytes);
  } else if (const std::optional<int> descriptor = descriptor_named(path);
             descriptor && appends(*descriptor)) {
    error = write_to_descriptor(*descriptor, bytes);
  } else {
    error = write_and_rename(path, bytes);
  }
  if (error != 0) {
    fail_on_file("write", path, error);
  }
}

void write_file(const std::string& path, std::string_view text) {
  write_file(path, std::span(reinterpret_cast<const uint8_t*>(text.data()), text.size()));
}

void make_directories(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) {
    fail_on_file("make the directory", path, error.value());
  }
}

bool file_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace vnpu
