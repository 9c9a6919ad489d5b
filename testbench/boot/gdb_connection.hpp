#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace vnpu::testbench {

/// The packets of GDB's remote protocol, for one client on the loopback interface.
class GdbConnection {
 public:
  static constexpr size_t kMaxPacketBytes = 0x4000;

  /// Listens; port 0 takes any that is free. An InputError if it cannot.
  explicit GdbConnection(uint16_t port);

  [[nodiscard]] uint16_t port() const { return port_; }

  /// Waits for the client, and then listens no more.
  void accept();

  /// Waits for a sound packet. Nothing once the client has gone.
  std::optional<std::string> receive();
  void send(std::string_view packet);

  /// Whether the client has asked for a stop, or has gone. Does not wait.
  bool is_interrupted();

 private:
  class Socket {
   public:
    Socket() = default;
    ~Socket() { reset(-1); }
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;

    void reset(int descriptor);
    [[nodiscard]] int get() const { return descriptor_; }

   private:
    int descriptor_ = -1;
  };

  /// Adds to `input_`. False if the client has gone.
  bool read_more(bool may_wait);
  void write_all(std::string_view text);

  Socket socket_;  // the listener, and then the client
  uint16_t port_ = 0;
  std::string input_;
};

}  // namespace vnpu::testbench
