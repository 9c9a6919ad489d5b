// Unix stream sockets that carry file descriptors. Every wait here ends at Ctrl-C, with
// Interrupted.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "testbench/serve/wire.hpp"

namespace vnpu::testbench {

using HostDuration = std::chrono::microseconds;
inline constexpr HostDuration kWithoutLimit = std::chrono::hours(24 * 365 * 10);

/// Closes a file descriptor when it goes.
class OwnedDescriptor {
 public:
  explicit OwnedDescriptor(int number = -1) : number_(number) {}
  OwnedDescriptor(OwnedDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  OwnedDescriptor& operator=(OwnedDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~OwnedDescriptor();

  [[nodiscard]] int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

struct WireMessage {
  WireBytes bytes;
  std::vector<OwnedDescriptor> descriptors;
};

class UnixConnection {
 public:
  explicit UnixConnection(OwnedDescriptor socket) : socket_(std::move(socket)) {}

  /// Whether there is something to read, or the peer has closed, within that time.
  [[nodiscard]] bool await_input(HostDuration limit) const;

  /// Appends up to `most_bytes` to the message, once await_input has said yes. False at the end.
  bool receive_some(WireMessage& message, std::size_t most_bytes) const;

  /// Waits for a message, whose size `size_of` reads from its header. Nothing if the peer has
  /// closed. Throws InputError if the peer closes or stalls in the middle of one.
  std::optional<WireMessage> receive(std::size_t (*size_of)(WireView header)) const;

  /// To a peer that has closed it sends nothing, and the next read finds that out. Throws
  /// InputError if the peer has stopped reading.
  void send(WireView bytes) const;

 private:
  OwnedDescriptor socket_;
};

/// A socket in the file system that only its owner can connect to. The file goes with it.
class UnixListener {
 public:
  /// Replaces a socket that nobody listens on. Throws InputError if the path is otherwise taken, or
  /// cannot be a socket's.
  explicit UnixListener(const std::string& path);
  ~UnixListener();
  UnixListener(const UnixListener&) = delete;
  UnixListener& operator=(const UnixListener&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::optional<UnixConnection> accept(HostDuration limit) const;

 private:
  std::string path_;
  OwnedDescriptor socket_;
};

}  // namespace vnpu::testbench
