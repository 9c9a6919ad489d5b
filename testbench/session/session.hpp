#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "spec/program/program.hpp"
#include "testbench/session/errors.hpp"
#include "testbench/session/options.hpp"
#include "testbench/session/tensor.hpp"

// vnpu as a library: what `vnpu run`, `compile`, `estimate` and `verify` do. It never prints, exits
// or reads the command line.
namespace vnpu {

/// A report in the command line's three forms. It may outlive its session. That of a run is put
/// together when it is first read, and keeps the session's program in memory until then.
class Report {
 public:
  struct Contents;
  explicit Report(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
  /// One page with plots. The report of `verify` has none, and throws InputError.
  [[nodiscard]] std::string html() const;

 private:
  std::shared_ptr<const Contents> contents_;
};

struct Result {
  Tensors outputs;                    // of a run; timing mode computes none
  std::int64_t cycles = 0;            // simulated by `run`, or expected by `estimate`
  bool passed = true;                 // false if `verify`, `check` or `expect` found a fault
  std::vector<std::string> warnings;  // from the checkers, or from `verify`
  Report report;
};

/// A model that is compiled once, or a program that is loaded once, for one chip. Nothing changes
/// it afterwards, so any threads may use it; the simulations of one process take turns.
class Session {
 public:
  /// The subcommand whose way of loading to follow.
  enum class Purpose : std::uint8_t {
    run,       // needs the weights except in timing mode, and refuses a model too large to run
    compile,   // needs a model, whose weights may be absent
    estimate,  // does not load a program's weights, so it can only be estimated and inspected
    verify,    // needs a program
  };

  /// `path` is an ONNX model or a program from `save`.
  explicit Session(const std::string& path, const SessionOptions& options = {},
                   Purpose purpose = Purpose::run);

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const;
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const;

  /// Simulates a chip fresh from reset. An input that is not given comes from the option `input`,
  /// or else is random. Giving an input that is compiled in compiles the model again for this run.
  Result run(const Tensors& inputs = {}) const;
  /// Predicts the cycles without simulating. With the option `roofline`, they are the sum of the
  /// layers' rooflines.
  [[nodiscard]] Result estimate() const;
  /// Checks the program's encodings, bounds and ordering without simulating.
  [[nodiscard]] Result verify() const;
  /// What `vnpu compile` reports: the program's inputs, outputs, layers and use of memory.
  [[nodiscard]] Report inspect() const;
  /// Writes the program file.
  void save(const std::string& path) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace vnpu
