#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Parses and formats numbers with units. A unit may be in any letter case, and may follow a space.
// Invalid text throws an InputError that gives an example of valid text.

namespace vnpu {

/// "42", "-3", "0x2a", "1_000".
int64_t parse_integer(std::string_view text);
/// "0.85", "1e-3". Always finite.
double parse_number(std::string_view text);
/// "8MiB" (powers of 1024), "8 MB" (powers of 1000), "7.75MiB", "0x800000", "4096".
int64_t parse_bytes(std::string_view text);
/// "1.84GHz", "979 MHz". A bare number is in hertz.
double parse_hertz(std::string_view text);
/// "9600 MT/s". A bare number is in transfers a second.
double parse_transfer_rate(std::string_view text);
/// "100us", "13.75 ns". A bare number is in seconds.
double parse_duration(std::string_view text);

/// Rounded for reading: "512 B", "7.75 MiB", "24.3 MiB".
std::string format_bytes(int64_t bytes);
/// Exact, so that parse_bytes reads it back: "8 MiB", "7936 KiB", "100 B".
std::string format_bytes_exactly(int64_t bytes);
/// "1.84 GHz".
std::string format_hertz(double hertz);
/// "120 us".
std::string format_duration(double seconds);
/// "1,234,567".
std::string format_count(int64_t count);

}  // namespace vnpu
