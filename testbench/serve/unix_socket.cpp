#include "testbench/serve/unix_socket.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "spec/support/error.hpp"
#include "spec/support/interruption.hpp"

namespace vnpu::testbench {
namespace {

/// How long a peer may stall in the middle of a message.
constexpr std::chrono::seconds kLongestStall{5};

bool await_events(const OwnedDescriptor& descriptor, short events, HostDuration limit) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + limit;
  for (std::chrono::nanoseconds left = limit; left.count() >= 0; left = deadline - Clock::now()) {
    if (interruption_requested()) {
      throw Interrupted("serving the NPU");
    }
    // In slices, because the signal may come just before the call.
    const timespec slice{0, std::min<std::int64_t>(left.count(), 200'000'000)};
    pollfd wanted{.fd = descriptor.number(), .events = events, .revents = 0};
    if (ppoll(&wanted, 1, &slice, nullptr) > 0) {
      return true;
    }
  }
  return false;
}

/// Whether this is the socket of a server that was killed. A live server never sees the attempt,
/// which fails in another way because it is for datagrams.
bool is_abandoned_socket(const sockaddr_un& address) {
  struct stat status {};
  const OwnedDescriptor trial(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return lstat(address.sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
         connect(trial.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) !=
             0 &&
         errno == ECONNREFUSED;
}

}  // namespace

OwnedDescriptor::~OwnedDescriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

bool UnixConnection::await_input(HostDuration limit) const {
  return await_events(socket_, POLLIN, limit);
}

bool UnixConnection::receive_some(WireMessage& message, std::size_t most_bytes) const {
  const std::size_t before = message.bytes.size();
  message.bytes.resize(before + most_bytes);
  iovec data{&message.bytes[before], most_bytes};
  // The kernel closes descriptors that do not fit; one more than is valid lets a decoder refuse.
  alignas(cmsghdr) std::array<char, CMSG_SPACE((kMostWireDescriptors + 1) * sizeof(int))> control{};
  msghdr header{};
  header.msg_iov = &data;
  header.msg_iovlen = 1;
  header.msg_control = control.data();
  header.msg_controllen = control.size();
  const ssize_t count = recvmsg(socket_.number(), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count < 0) {
    message.bytes.resize(before);
    return errno == EAGAIN || errno == EINTR;
  }
  message.bytes.resize(before + count);
  const cmsghdr* rights = CMSG_FIRSTHDR(&header);
  if (rights != nullptr && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
    const WireView numbers(CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    for (std::size_t offset = 0; offset < numbers.size(); offset += sizeof(int)) {
      OwnedDescriptor received(wire_field<int>(numbers, offset));
      if (message.descriptors.size() <= kMostWireDescriptors) {
        message.descriptors.push_back(std::move(received));
      }
    }
  }
  return count > 0;
}

std::optional<WireMessage> UnixConnection::receive(std::size_t (*size_of)(WireView)) const {
  WireMessage message;
  for (std::size_t wanted = kWireHeaderBytes; message.bytes.size() < wanted;) {
    const bool has_input = await_input(message.bytes.empty() ? kWithoutLimit : kLongestStall);
    if (!has_input || !receive_some(message, wanted - message.bytes.size())) {
      if (message.bytes.empty()) {
        return std::nullopt;
      }
      throw InputError(fmt::format("it {} after {} of {} bytes", has_input ? "ends" : "stalls",
                                   message.bytes.size(), wanted));
    }
    if (message.bytes.size() == kWireHeaderBytes) {
      wanted = size_of(message.bytes);
    }
  }
  return message;
}

void UnixConnection::send(WireView bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        ::send(socket_.number(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      bytes = bytes.subspan(count);
    } else if (errno != EAGAIN && errno != EINTR) {
      return;
    } else if (!await_events(socket_, POLLOUT, kLongestStall)) {
      throw InputError(fmt::format("QEMU has read nothing for {} s", kLongestStall.count()));
    }
  }
}

UnixListener::UnixListener(const std::string& path)
    : path_(path), socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    throw InputError(fmt::format("the path of a socket has from 1 to {} bytes, but '{}' has {}",
                                 sizeof address.sun_path - 1, path, path.size()));
  }
  path.copy(address.sun_path, path.size());
  if (is_abandoned_socket(address)) {
    unlink(path.c_str());
  }
  // Linux gives the file the socket's mode, so there is no moment at which others could connect.
  if (!socket_ || fchmod(socket_.number(), S_IRUSR | S_IWUSR) != 0 ||
      bind(socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket_.number(), 1) != 0) {
    throw InputError(fmt::format(
        "cannot listen on {}: {}", path,
        errno == EADDRINUSE ? "it exists, and is in use or is no socket" : std::strerror(errno)));
  }
}

UnixListener::~UnixListener() { unlink(path_.c_str()); }

std::optional<UnixConnection> UnixListener::accept(HostDuration limit) const {
  if (!await_events(socket_, POLLIN, limit)) {
    return std::nullopt;
  }
  OwnedDescriptor peer(accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!peer) {
    throw InputError(fmt::format("cannot accept on {}: {}", path_, std::strerror(errno)));
  }
  return UnixConnection(std::move(peer));
}

}  // namespace vnpu::testbench
