// Where an x86-64 guest's CPU is, for findings and traces. It asks QEMU's monitor, over QMP.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "testbench/probe/probe.hpp"
#include "testbench/serve/line_channel.hpp"
#include "testbench/serve/symbol_table.hpp"

namespace vnpu::testbench {

class GuestCpu : public FirmwareView {
 public:
  /// The file is read whenever it has grown, and need not exist yet.
  explicit GuestCpu(std::string symbol_file) : symbol_file_(std::move(symbol_file)) {}

  void connect(UnixConnection monitor);
  /// Asks QEMU to exit.
  void quit();

  /// The guest has run, and waits for us again.
  void has_run() {
    registers_.reset();
    state_.reset();
  }
  [[nodiscard]] bool has_interrupts_off() const { return registers().has_interrupts_off; }

  /// The checkers then show the findings that they hold back for a run that goes wrong.
  void mark_as_failed() { has_failed_ = true; }
  [[nodiscard]] bool was_given_up() const override { return has_failed_; }

  [[nodiscard]] CpuState state() const override;
  [[nodiscard]] std::optional<std::string> own_phrase(const CpuState& state) const override;
  [[nodiscard]] std::optional<SymbolOffset> symbol_at(std::uint32_t /*address*/) const override {
    return std::nullopt;
  }
  [[nodiscard]] std::optional<std::uint32_t> address_of(const std::string&) const override {
    return std::nullopt;
  }

 private:
  struct Registers {
    std::uint64_t pc = 0;
    std::uint64_t stack = 0;
    bool is_halted = false;
    bool has_interrupts_off = false;
  };

  [[nodiscard]] const Registers& registers() const;
  /// "pc 0xffffffffc0329a32 <write_register+0x12>, called from <submit+0xf0>, <run+0x8>".
  [[nodiscard]] std::string call_stack() const;
  [[nodiscard]] std::string monitor_output(const std::string& command) const;
  void refresh_symbols() const;

  std::string symbol_file_;
  bool has_failed_ = false;
  // Looking changes nothing in the guest.
  mutable std::optional<LineChannel> monitor_;
  mutable std::optional<Registers> registers_;
  mutable std::optional<CpuState> state_;
  mutable std::vector<std::string> stacks_;  // by CpuState::pc
  mutable std::map<std::string, std::uint32_t> stack_numbers_;
  mutable KernelSymbols symbols_;
  mutable std::uintmax_t symbol_file_bytes_ = 0;
};

}  // namespace vnpu::testbench
