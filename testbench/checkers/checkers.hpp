#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "testbench/checkers/check.hpp"
#include "testbench/probe/probe.hpp"

namespace vnpu::testbench {

/// Every checker, for one NPU in one simulation. They only watch, but for stopping the simulation
/// at a fatal finding.
class Checkers {
 public:
  using Listener = std::function<void(const Finding&)>;

  /// `listener` hears of each finding at once, but not of its repeats.
  explicit Checkers(const CheckPolicy& policy = {}, Listener listener = {});
  Checkers(const Checkers&) = delete;
  Checkers& operator=(const Checkers&) = delete;

  /// To be given to a probe.
  [[nodiscard]] std::vector<Instrument*> instruments() const;

  /// In the order in which they were made, without those that are waived.
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }
  /// The finding that ended the simulation, or null.
  [[nodiscard]] const Finding* fatal() const;

 private:
  friend class Checker;

  /// Returns whether the finding is fatal.
  bool record(Finding finding, std::uint32_t pc);

  CheckPolicy policy_;
  Listener listener_;
  std::vector<std::unique_ptr<Instrument>> checkers_;
  std::vector<Finding> findings_;
  std::map<std::tuple<Check, std::string, std::uint32_t>, std::size_t> places_;
};

}  // namespace vnpu::testbench
