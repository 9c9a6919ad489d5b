#include "testbench/page/page.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "embedded/kPageScript.hpp"
#include "embedded/kPageStyle.hpp"
#include "embedded/kPlotlyLicence.hpp"
#include "embedded/kPlotlyScript.hpp"

namespace vnpu::testbench {

std::string html_page(std::string_view title, std::string_view json,
                      std::initializer_list<std::string_view> scripts) {
  using boost::replace_all_copy;
  // JSON has '<' only in strings, and without one nothing can end the element early.
  std::string page = fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:">
<link rel="icon" href="data:,">
<title>{}</title>
<style>
{}</style>
<body>
<noscript>This page draws itself with JavaScript.</noscript>
<script type="application/json" id="data">{}</script>
<!-- The next script is plotly.js, under this licence:

{}-->
)",
      replace_all_copy(replace_all_copy(std::string(title), "&", "&amp;"), "<", "&lt;"),
      embedded::kPageStyle, replace_all_copy(std::string(json), "<", "\\u003c"),
      embedded::kPlotlyLicence);
  for (const auto& group : {{embedded::kPlotlyScript, embedded::kPageScript}, scripts}) {
    for (const std::string_view script : group) {
      page.append("<script>\n").append(script).append("\n</script>\n");
    }
  }
  return page + "</body>\n</html>\n";
}

}  // namespace vnpu::testbench
