// The priority of a transaction with memory, and whether its data matters.
#pragma once

#include <tlm>

namespace vnpu::hw {

/// An ignorable extension. A payload without it has priority 0 and moves its data.
struct BusAttributes : tlm::tlm_extension<BusAttributes> {
  /// Of the requests that wait in the interconnect, the highest goes first.
  int priority = 0;
  /// The initiator does not care for the bytes, so a memory may leave them alone. The data pointer
  /// must still be valid, for targets that do not know this extension.
  bool timing_only = false;
  /// A memory sets it to say that it did leave them alone.
  bool bytes_skipped = false;

  [[nodiscard]] tlm::tlm_extension_base* clone() const override { return new BusAttributes(*this); }
  void copy_from(const tlm::tlm_extension_base& other) override {
    *this = static_cast<const BusAttributes&>(other);
  }
};

}  // namespace vnpu::hw
