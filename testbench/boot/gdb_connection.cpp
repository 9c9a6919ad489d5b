#include "testbench/boot/gdb_connection.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <numeric>
#include <system_error>

#include "spec/support/error.hpp"
#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

constexpr char kInterruptByte = '\x03';

std::string packet_checksum(std::string_view packet) {
  return fmt::format("{:02x}", std::accumulate(packet.begin(), packet.end(), 0U) & 0xff);
}

void switch_on(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof on);
}

}  // namespace

void GdbConnection::Socket::reset(int descriptor) {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
  descriptor_ = descriptor;
}

GdbConnection::GdbConnection(uint16_t port) {
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  socket_.reset(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  switch_on(socket_.get(), SOL_SOCKET, SO_REUSEADDR);
  if (bind(socket_.get(), generic, length) != 0 || listen(socket_.get(), 1) != 0 ||
      getsockname(socket_.get(), generic, &length) != 0) {
    throw InputError(fmt::format("cannot listen for gdb on port {}: {}; --gdb 0 takes a free port",
                                 port, std::generic_category().message(errno)));
  }
  port_ = ntohs(address.sin_port);
}

void GdbConnection::accept() {
  socket_.reset(
      static_cast<int>(TEMP_FAILURE_RETRY(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC))));
  switch_on(socket_.get(), IPPROTO_TCP, TCP_NODELAY);
}

bool GdbConnection::read_more(bool may_wait) {
  std::array<char, 4096> buffer{};
  const ssize_t count =
      recv(socket_.get(), buffer.data(), buffer.size(), may_wait ? 0 : MSG_DONTWAIT);
  if (count < 0) {
    return errno == EAGAIN || errno == EINTR;
  }
  input_.append(buffer.data(), static_cast<size_t>(count));
  return count > 0 && input_.size() < 2 * kMaxPacketBytes;
}

std::optional<std::string> GdbConnection::receive() {
  while (true) {
    input_.erase(0, input_.find('$'));  // acknowledgements; TCP loses nothing
    const size_t end = input_.find('#');
    if (end == std::string::npos || input_.size() < end + 3) {
      if (!read_more(true)) {
        return std::nullopt;
      }
      continue;
    }
    std::string packet = input_.substr(1, end - 1);
    const bool is_sound = to_lower(input_.substr(end + 1, 2)) == packet_checksum(packet);
    input_.erase(0, end + 3);
    write_all(is_sound ? "+" : "-");
    if (is_sound) {
      return packet;
    }
  }
}

void GdbConnection::send(std::string_view packet) {
  write_all(fmt::format("${}#{}", packet, packet_checksum(packet)));
}

void GdbConnection::write_all(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) {
      return;  // the next read finds that the client has gone
    }
    text.remove_prefix(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  }
}

bool GdbConnection::is_interrupted() {
  return !read_more(false) || std::erase(input_, kInterruptByte) > 0;
}

}  // namespace vnpu::testbench
