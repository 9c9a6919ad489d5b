#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "testbench/probe/probe.hpp"

// Which register fields, values and interrupt sources a test exercised.

namespace vnpu::testbench {

/// The cores, and the elements of an array of registers, count as one.
struct Coverage {
  struct Tally {
    std::int64_t exercised = 0;
    std::int64_t total = 0;
  };

  struct Field {
    std::string name;  // "dma.control.start"
    const RegisterField* info = nullptr;
    std::int64_t reads = 0;
    std::int64_t writes = 0;  // of a trigger or a write-one-to-clear flag, only those of a 1
    std::set<std::uint32_t> values_read;  // the first few
    std::set<std::uint32_t> values_written;

    /// Written if it can be, and otherwise read.
    [[nodiscard]] bool is_exercised() const;
    /// The values that a full test would write to a setting or read from a status: those of a flag,
    /// an enumeration or a field of two bits. Other fields have none.
    [[nodiscard]] std::uint32_t value_count() const;
    /// Of those, by name.
    [[nodiscard]] std::vector<std::string> missing_values() const;
  };

  struct Source {
    std::string name;
    std::uint32_t mask = 0;
    std::int64_t fired = 0;      // by the device itself
    std::int64_t forced = 0;     // through interrupt.test
    std::int64_t signalled = 0;  // it drove the line
    std::int64_t cleared = 0;    // through interrupt.state
  };

  std::vector<Field> fields;
  std::vector<Source> sources;

  [[nodiscard]] Tally field_tally() const;
  [[nodiscard]] Tally value_tally() const;
  /// Those that fired.
  [[nodiscard]] Tally source_tally() const;
};

/// Counts only the accesses that reach their register.
class RegisterCoverage : public Instrument {
 public:
  RegisterCoverage();

  [[nodiscard]] const Coverage& coverage() const { return coverage_; }

  void register_accessed(const hw::RegisterAccess& access, std::int64_t cycle) override;
  void interrupts_changed(const hw::InterruptLines& lines, std::int64_t cycle) override;

 private:
  Coverage coverage_;
  std::vector<std::size_t> first_fields_;  // by place in register_table
  hw::InterruptLines lines_;
  std::uint32_t being_forced_ = 0;
};

}  // namespace vnpu::testbench
