#pragma once

#include <stdexcept>
#include <string>

#include "compiler/frontend/onnx/unsupported_model.hpp"
#include "spec/support/error.hpp"
#include "testbench/harness/device_failure.hpp"

// What a Session throws: InputError, its kind UnsupportedModel, InternalError and these.
namespace vnpu {

using testbench::DeviceFailure;

/// A checker ended the run. The message is its finding.
class FatalFinding : public std::runtime_error {
 public:
  FatalFinding(const std::string& finding, bool is_hang)
      : std::runtime_error(finding), is_hang_(is_hang) {}

  /// Whether the run would never have ended. Exit status 3 if so, and otherwise 1.
  [[nodiscard]] bool is_hang() const { return is_hang_; }

 private:
  bool is_hang_;
};

}  // namespace vnpu
