#include "testbench/probe/register_pattern.hpp"

#include <fmt/core.h>

#include <string>

#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

/// `pieces` is a pattern split at each *. Not fnmatch, to which an index would be a set.
bool matches_pieces(const std::vector<std::string>& pieces, std::string_view name) {
  if (pieces.size() == 1) {
    return name == pieces.front();
  }
  if (!name.starts_with(pieces.front())) {
    return false;
  }
  name.remove_prefix(pieces.front().size());
  for (std::size_t i = 1; i + 1 < pieces.size(); ++i) {
    const std::size_t at = name.find(pieces[i]);
    if (at == std::string_view::npos) {
      return false;
    }
    name.remove_prefix(at + pieces[i].size());
  }
  return name.ends_with(pieces.back());
}

/// "dma[2].status" goes by that, and by "dma[2]", "dma" and "dma.status".
std::vector<std::string> spellings_of(const std::string& name) {
  const std::size_t dot = name.find('.');
  const std::string block = name.substr(0, name.find_first_of("[."));
  return {name, name.substr(0, dot), block, block + name.substr(dot)};
}

}  // namespace

std::vector<const RegisterInfo*> match_registers(std::string_view pattern) {
  const std::string text = to_lower(trim(pattern));
  if (text.starts_with("0x")) {
    if (const RegisterInfo* info = find_register(parse_integer(text))) {
      return {info};
    }
    throw InputError(fmt::format("no register starts at offset {}", text));
  }
  const std::vector<std::string> pieces = split(text, '*');
  std::vector<const RegisterInfo*> found;
  std::vector<std::string> known;
  for (const RegisterInfo& info : register_table()) {
    for (const std::string& spelling : spellings_of(info.name)) {
      if (!text.empty() && matches_pieces(pieces, spelling)) {
        found.push_back(&info);
        break;
      }
      known.push_back(spelling);
    }
  }
  if (found.empty()) {
    throw InputError(fmt::format("'{}' names no register (as job, dma[0].status or *.control do){}",
                                 pattern, did_you_mean(text, known)));
  }
  return found;
}

}  // namespace vnpu::testbench
