#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "hw_models/common/block.hpp"
#include "hw_models/common/payloads.hpp"
#include "hw_models/common/responder.hpp"
#include "spec/registers/register_table.hpp"
#include "spec/registers/vnpu_registers.h"

// The base class of the blocks that have registers.

namespace vnpu::hw {

inline constexpr std::uint32_t kRegisterBytes = 4;

constexpr std::uint32_t bits_if(bool condition, std::uint32_t mask) { return condition ? mask : 0; }

/// A register block of vnpu.rdl, or one element of an array of them.
struct RegisterGroup {
  RegisterBlock block;
  std::optional<int> index;
};

/// The bits that one block's registers hold, by their offsets in the core's window.
class RegisterValues {
 public:
  explicit RegisterValues(const std::vector<RegisterGroup>& groups);

  std::uint32_t& operator[](std::uint32_t offset) { return words_.at(place_of(offset)); }
  const std::uint32_t& operator[](std::uint32_t offset) const {
    return words_.at(place_of(offset));
  }

  /// A `low` register with the `high` one that follows it.
  [[nodiscard]] std::uint64_t pair(std::uint32_t low) const {
    return (*this)[low] | (std::uint64_t{(*this)[low + kRegisterBytes]} << 32);
  }
  void set_pair(std::uint32_t low, std::uint64_t value) {
    (*this)[low] = static_cast<std::uint32_t>(value);
    (*this)[low + kRegisterBytes] = static_cast<std::uint32_t>(value >> 32);
  }

  /// By rising offset.
  [[nodiscard]] const std::vector<const RegisterInfo*>& table() const { return table_; }
  /// Null unless it is one of these.
  [[nodiscard]] const RegisterInfo* find(std::uint64_t offset) const;
  void reset();

 private:
  [[nodiscard]] std::size_t place_of(std::uint32_t offset) const {
    return (offset - first_offset_) / kRegisterBytes;
  }

  std::vector<const RegisterInfo*> table_;
  std::uint32_t first_offset_ = 0;
  std::vector<std::uint32_t> words_;
};

/// An ignorable extension of a debug read. It asks whether a write would now be ignored, so that
/// observers can be told a write's outcome before it takes effect.
struct LockQuery : ValueExtension<LockQuery> {
  bool is_locked = false;
};

/// Storage, reset values and the rules of each field come from vnpu.rdl. A subclass adds behaviour.
class Peripheral : public Block {
 public:
  /// Takes whole, aligned words, at their offsets in the core's window. It adds no time.
  Responder registers;
  /// What is written to perf.control.
  Input<std::uint32_t> counter_control;

  [[nodiscard]] const std::vector<const RegisterInfo*>& own_registers() const {
    return stored.table();
  }

  void trace_state(const Tracer& tracer) const override;

 protected:
  Peripheral(const sc_core::sc_module_name& name, const BlockSetup& given,
             const std::vector<RegisterGroup>& groups);

  /// Makes `counter` part of the performance counters: a snapshot copies it to the register `low`
  /// and the one after, and a clear or a reset sets it to 0.
  void count_in(std::uint32_t low, std::int64_t& counter) { counters_.emplace_back(low, &counter); }

  /// Override these two to keep the registers elsewhere, such as in RTL. A read has no side effect.
  [[nodiscard]] virtual std::uint32_t read_register(const RegisterInfo& info);
  virtual void write_register(const RegisterInfo& info, std::uint32_t value);

  /// Bits that are worked out when they are read, beside those that are stored.
  [[nodiscard]] virtual std::uint32_t live_bits(const RegisterInfo& /*info*/) const { return 0; }
  /// Whether a write must be ignored, because the engine that it configures is busy.
  [[nodiscard]] virtual bool is_locked(const RegisterInfo& /*info*/) const { return false; }
  /// After the stored bits have changed.
  virtual void written(const RegisterInfo& /*info*/, std::uint32_t /*value*/) {}
  /// After the stored bits have been reset.
  virtual void on_reset(ResetCause /*cause*/) {}

  /// Gives the registers and the counters their values after a reset.
  void reset_registers();

  RegisterValues stored;

 private:
  void apply_reset(ResetCause cause) final;
  /// Returns the response.
  tlm::tlm_response_status access(tlm::tlm_generic_payload& payload);
  void control_counters(std::uint32_t control);

  std::vector<std::pair<std::uint32_t, std::int64_t*>> counters_;
};

}  // namespace vnpu::hw
