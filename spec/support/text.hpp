#pragma once

#include <string>
#include <string_view>
#include <vector>

// Small helpers for strings.

namespace vnpu {

/// ASCII letters only; other bytes are kept.
std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Replaces each control character with \xNN, so that a name cannot send commands to a terminal.
/// That includes the C1 and bidirectional controls, and bytes that are not UTF-8.
std::string printable(std::string_view text);
/// The same, but keeps the line feeds.
std::string printable_lines(std::string_view text);

/// "; did you mean 'vtcm.size'?", to append to an error, or "" when no candidate is close.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace vnpu
