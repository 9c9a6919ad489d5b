#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

// The TCP connection to gdb.

namespace vnpu::testbench {

/// The packets of GDB's remote protocol, for one client on the loopback interface.
class GdbConnection {
 public:
  static constexpr size_t kMaxPacketBytes = 0x4000;

  /// Listens; port 0 takes any that is free. An InputError if it cannot.
  explicit GdbConnection(uint16_t port);
  ~GdbConnection();

  [[nodiscard]] uint16_t port() const { return port_; }

  /// Waits for the client, and then listens no more.
  void accept();

  /// Waits for a sound packet. Nothing once the client has gone.
  std::optional<std::string> receive();
  void send(std::string_view packet);

  /// Whether the client has asked for a stop, or has gone. Does not wait.
  bool is_interrupted();

 private:
  struct Sockets;

  /// Adds to `input_`. False if the client has gone.
  bool read_more(bool may_wait);
  void write_all(std::string_view text);

  std::unique_ptr<Sockets> sockets_;
  uint16_t port_ = 0;
  std::string input_;
};

}  // namespace vnpu::testbench
