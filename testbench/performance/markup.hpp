#pragma once

#include <string>
#include <string_view>

// Escapes a user's text for XML and Markdown.

namespace vnpu::testbench {

/// For an element or an attribute. Line feeds are kept; what XML cannot hold becomes \xNN or
/// U+FFFD.
std::string xml_text(std::string_view text);

/// For one line, or one cell of a table.
std::string markdown_text(std::string_view text);

/// Bytes that are not UTF-8 become U+FFFD.
std::string valid_utf8(std::string_view text);

}  // namespace vnpu::testbench
