#include "testbench/serve/pci_config.hpp"

#include "spec/pci.h"

namespace vnpu::testbench {
namespace {

constexpr std::uint32_t kPciCommand = 0x04;
constexpr std::uint32_t kPciStatus = 0x06;
constexpr std::uint32_t kPciFirstBar = 0x10;
constexpr std::uint32_t kPciMsi = 0x40;
constexpr std::uint32_t kPciMsiControl = kPciMsi + 2;
constexpr std::uint32_t kPciMsiAddress = kPciMsi + 4;
constexpr std::uint32_t kPciMsiData = kPciMsi + 12;

constexpr std::uint32_t kPciMemorySpace = 1U << 1;
constexpr std::uint32_t kPciBusMaster = 1U << 2;
constexpr std::uint32_t kPciIntxDisabled = 1U << 10;
constexpr std::uint32_t kPciInterruptPending = 1U << 3;
constexpr std::uint32_t kPciHasCapabilities = 1U << 4;
constexpr std::uint32_t kPciMsiEnabled = 1U << 0;
constexpr std::uint32_t kPciMsi64Bits = 1U << 7;

}  // namespace

PciConfig::PciConfig(bool has_alarm_bar) {
  constexpr std::uint32_t kIdentity = (VNPU_PCI_DEVICE << 16) | VNPU_PCI_VENDOR;
  define(0x00, 4, kIdentity);
  define(kPciCommand, 2, 0, kPciMemorySpace | kPciBusMaster | kPciIntxDisabled);
  define(kPciStatus, 2, kPciHasCapabilities);
  define(0x08, 4, (VNPU_PCI_CLASS << 8) | VNPU_PCI_REVISION);
  define(0x0c, 2, 0, 0xffff);  // cache line size and latency timer
  define(kPciFirstBar + (4 * VNPU_PCI_REGISTER_BAR), 4, 0, -VNPU_PCI_REGISTER_BAR_BYTES);
  if (has_alarm_bar) {
    define(kPciFirstBar + (4 * VNPU_PCI_ALARM_BAR), 4, 0, -VNPU_PCI_ALARM_BAR_BYTES);
  }
  define(0x2c, 4, kIdentity);     // subsystem
  define(0x34, 1, kPciMsi);       // first capability
  define(0x3c, 2, 0x0100, 0xff);  // interrupt line, and pin A
  define(kPciMsi, 2, 0x0005);     // MSI, and no next capability
  define(kPciMsiControl, 2, kPciMsi64Bits, kPciMsiEnabled);
  define(kPciMsiAddress, 4, 0, ~3U);
  define(kPciMsiAddress + 4, 4, 0, ~0U);
  define(kPciMsiData, 2, 0, 0xffff);
}

void PciConfig::define(std::uint32_t offset, std::uint32_t bytes, std::uint32_t value,
                       std::uint32_t writable_bits) {
  for (std::uint32_t index = 0; index < bytes; ++index) {
    bytes_.at(offset + index) = static_cast<std::uint8_t>(value >> (8 * index));
    writable_bits_.at(offset + index) = static_cast<std::uint8_t>(writable_bits >> (8 * index));
  }
}

std::uint32_t PciConfig::read(std::uint32_t offset, std::uint32_t bytes) const {
  std::uint32_t value = 0;
  for (std::uint32_t index = 0; index < bytes; ++index) {
    value |= std::uint32_t{bytes_.at(offset + index)} << (8 * index);
  }
  return value;
}

void PciConfig::write(std::uint32_t offset, std::uint32_t bytes, std::uint32_t value) {
  for (std::uint32_t index = 0; index < bytes; ++index) {
    std::uint8_t& byte = bytes_.at(offset + index);
    byte ^= (byte ^ (value >> (8 * index))) & writable_bits_.at(offset + index);
  }
}

void PciConfig::set_interrupt_pending(bool pending) {
  define(kPciStatus, 2, kPciHasCapabilities | (pending ? kPciInterruptPending : 0));
}

std::uint64_t PciConfig::bar_address(int bar) const { return read(kPciFirstBar + (4 * bar), 4); }

bool PciConfig::is_bus_master() const { return (read(kPciCommand, 2) & kPciBusMaster) != 0; }

bool PciConfig::has_msi_enabled() const { return (read(kPciMsiControl, 2) & kPciMsiEnabled) != 0; }

bool PciConfig::asserts_intx() const {
  return (read(kPciStatus, 2) & kPciInterruptPending) != 0 &&
         (read(kPciCommand, 2) & kPciIntxDisabled) == 0 && !has_msi_enabled();
}

std::optional<MsiWrite> PciConfig::msi() const {
  if (!has_msi_enabled() || !is_bus_master()) {
    return std::nullopt;
  }
  return MsiWrite{(std::uint64_t{read(kPciMsiAddress + 4, 4)} << 32) | read(kPciMsiAddress, 4),
                  read(kPciMsiData, 2)};
}

}  // namespace vnpu::testbench
