#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "spec/commands/footprint.hpp"
#include "testbench/probe/probe.hpp"

// The debugger's breakpoints.

namespace vnpu::testbench {

/// A register access, an access of the NPU's to memory, an interrupt or a command at which to stop.
class Breakpoint {
 public:
  /// Parses the words after `break`, such as "write dma[0].control", "memory write buffer",
  /// "interrupt job_done" or "command 0x40". Without a `core` it is for all. Throws InputError.
  Breakpoint(const Probe& probe, std::optional<int> core, std::span<const std::string> words);

  [[nodiscard]] const std::string& text() const { return text_; }

  [[nodiscard]] bool matches(const hw::RegisterAccess& access) const;
  [[nodiscard]] bool matches(const hw::MemoryAccess& access) const;
  [[nodiscard]] bool matches(const hw::IssuedCommand& command) const;
  [[nodiscard]] bool matches_sources(const Probe& probe, std::uint32_t fired) const;

  [[nodiscard]] bool watches_vtcm() const { return memory_ && space_ == Space::vtcm; }
  /// A watched address that the access has, in the VTCM of `cores` and offset by `vtcm_base`.
  [[nodiscard]] std::optional<std::int64_t> first_match(const Access& access, CoreSet cores,
                                                        std::int64_t vtcm_base) const;

 private:
  [[nodiscard]] bool watches(int core) const { return core_.value_or(core) == core; }
  void watch_command(const std::string& which);
  void watch_memory(const Probe& probe, std::span<const std::string> words);

  std::string text_;
  std::optional<int> core_;
  bool reads_ = false;
  bool writes_ = false;
  std::optional<ByteRange> memory_;
  Space space_ = Space::device;
  std::vector<const RegisterInfo*> registers_;
  std::uint32_t sources_ = 0;
  bool commands_ = false;
  std::optional<Opcode> opcode_;
  std::optional<std::int64_t> offset_;
};

/// If the register has no such field, throws an InputError that lists its fields.
const RegisterField& field_named(const RegisterInfo& info, const std::string& name);

}  // namespace vnpu::testbench
