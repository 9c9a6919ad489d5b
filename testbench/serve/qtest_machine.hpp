// The clock and the interrupt controllers of a q35 guest, reached through QEMU's qtest protocol.
//
// qtest can neither read nor stop the guest's clock, but it can program the HPET, which counts
// guest time. A comparator's interrupt is a memory write; aimed at our BAR, it stops the guest at a
// time of our choice. Call these only while the guest's CPU waits for our answer to an access.
#pragma once

#include <cstdint>
#include <optional>

#include "testbench/serve/line_channel.hpp"
#include "testbench/serve/pci_config.hpp"

namespace vnpu::testbench {

class QtestMachine {
 public:
  explicit QtestMachine(UnixConnection connection);

  /// Takes the HPET over, and starts it at 0. Throws InputError if it cannot serve.
  void start_clock();
  /// Since start_clock. Nothing if QEMU does not answer.
  std::optional<std::int64_t> now_ps();
  /// Makes QEMU write to that bus address, at that time or at most 10 ns later.
  void set_alarm(std::int64_t time_ps, std::uint64_t address);

  void set_intx(bool level);
  void write_msi(const MsiWrite& msi);

  /// Waits until QEMU has carried out the calls above. False if it is silent instead.
  bool settle() { return channel_.drain() || !channel_.is_silent(); }

 private:
  std::optional<std::uint64_t> read(std::uint64_t address);
  void write(std::uint64_t address, std::uint32_t value);

  LineChannel channel_;
  std::uint64_t alarm_address_ = 0;
  std::uint64_t alarm_tick_ = 0;
};

}  // namespace vnpu::testbench
