#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hw_models/common/observer.hpp"
#include "spec/program/program.hpp"

// Names the layers whose commands set the overflow flags of the matrix and vector units.

namespace vnpu::testbench {

struct LayerOverflow {
  std::string layer;
  std::string tensor;      // the model's name for its result
  bool is_upward = false;  // some value became +infinity, as no mask does
};

class OverflowWatcher : public hw::Observer {
 public:
  /// Says whose jobs run from now on. `notes` must outlive them.
  void follow(const ProgramNotes& notes) { notes_ = &notes; }

  /// In the order in which they happened. Scores that fell to -infinity are left out.
  [[nodiscard]] const std::vector<LayerOverflow>& overflows() const { return overflows_; }

  /// "tensor 'x' overflows fp16 in layer 'y'"; there must have been an overflow.
  [[nodiscard]] std::string cause() const;

  /// The cause, and what to pass; nothing if no layer overflowed.
  [[nodiscard]] std::optional<std::string> warning() const;

  void overflowed(const hw::IssuedCommand& command, std::uint32_t flags, int64_t cycle) override;

 private:
  const ProgramNotes* notes_ = nullptr;
  std::string precision_;
  std::vector<LayerOverflow> overflows_;
};

}  // namespace vnpu::testbench
