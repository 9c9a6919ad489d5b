#include "testbench/serve/line_channel.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "spec/support/error.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::size_t kLongestLineBytes = 1 << 16;

}  // namespace

void LineChannel::tell(const std::string& line) {
  const std::string text = line + '\n';
  connection_.send({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
  ++unanswered_;
}

std::optional<std::string> LineChannel::ask(const std::string& line) {
  tell(line);
  return drain();
}

std::optional<std::string> LineChannel::drain(HostDuration patience) {
  std::string line;
  while (unanswered_ > 0) {
    WireBytes& bytes = input_.bytes;
    if (const auto end = std::ranges::find(bytes, '\n'); end != bytes.end()) {
      line.assign(bytes.begin(), end);
      bytes.erase(bytes.begin(), end + 1);
      unanswered_ -= is_answer_(line) ? 1 : 0;
      continue;
    }
    if (bytes.size() > kLongestLineBytes) {
      throw InputError(fmt::format("QEMU sent a line of over {} bytes", kLongestLineBytes));
    }
    is_silent_ = !connection_.await_input(is_silent_ ? HostDuration{0} : patience);
    if (is_silent_ || !connection_.receive_some(input_, 4096)) {
      return std::nullopt;
    }
  }
  return line;
}

}  // namespace vnpu::testbench
