#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace vnpu::testbench {

/// One HTML file that needs nothing else, and whose policy forbids it the network. `scripts` build
/// its body: they find `json` parsed in `data`, Plotly, and the helpers of page.js.
std::string html_page(std::string_view title, std::string_view json,
                      std::initializer_list<std::string_view> scripts);

}  // namespace vnpu::testbench
