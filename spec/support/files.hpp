#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "spec/support/arithmetic.hpp"

// Reads and writes whole files. Every failure is an InputError that names the file and the reason.

namespace vnpu {

/// Reads a whole file or pipe, and refuses one longer than `limit_bytes`.
std::vector<uint8_t> read_file(const std::string& path, int64_t limit_bytes = 4 * kGiB);

/// As read_file, without a leading UTF-8 byte order mark, and with every line ending as a line
/// feed. Refuses a file that has a zero byte.
std::string read_text_file(const std::string& path, int64_t limit_bytes = 64 * kMiB);

/// Replaces the file atomically, so a failure leaves the old contents, and keeps its permissions.
/// Devices and pipes are written in place, and so is a descriptor that appends, as /dev/stdout does
/// after `>>`.
void write_file(const std::string& path, std::span<const uint8_t> bytes);
void write_file(const std::string& path, std::string_view text);

/// Makes a directory and its parents, unless they exist.
void make_directories(const std::string& path);

bool file_exists(const std::string& path);

}  // namespace vnpu
