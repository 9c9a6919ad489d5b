#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "testbench/checkers/check.hpp"
#include "testbench/probe/probe.hpp"

// The checkers, which watch how a driver uses the NPU and report its mistakes.

namespace vnpu::testbench {

struct DriverState;

/// All the checkers for one NPU in one simulation. They only observe, except that a fatal finding
/// stops the simulation.
class Checkers {
 public:
  using Listener = std::function<void(const Finding&)>;

  /// `listener` is called for each finding as it happens, but not for repeats.
  explicit Checkers(const CheckPolicy& policy = {}, Listener listener = {});
  ~Checkers();
  Checkers(const Checkers&) = delete;
  Checkers& operator=(const Checkers&) = delete;

  /// Before the simulation, if the jobs are of a program that has a hazard detector of its own.
  /// Their commands' use of VTCM, and the order among them, are then left to that.
  void leave_out_commands();

  /// The instruments to attach to a probe.
  [[nodiscard]] std::vector<Instrument*> instruments() const;

  /// The findings in order of occurrence, without those of waived checks.
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }
  /// The finding that ended the simulation, or null.
  [[nodiscard]] const Finding* fatal() const;

 private:
  friend class Checker;

  /// The same mistake at the same place: its check, core, subject and PC.
  using Place = std::tuple<Check, std::optional<int>, std::string, std::uint32_t>;

  /// Returns whether the run must end.
  bool record(Finding finding, const Place& place);
  bool confirm_suspicions();

  CheckPolicy policy_;
  Listener listener_;
  std::unique_ptr<DriverState> driver_;
  std::vector<std::unique_ptr<Instrument>> checkers_;
  std::vector<Instrument*> command_checkers_;
  std::vector<Finding> findings_;
  std::map<Place, std::size_t> places_;
  std::map<Place, Finding> suspicions_;
};

}  // namespace vnpu::testbench
