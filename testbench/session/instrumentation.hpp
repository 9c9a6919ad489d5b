#pragma once

#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "testbench/checkers/checkers.hpp"
#include "testbench/debugger/debugger.hpp"
#include "testbench/faults/seeded_faults.hpp"
#include "testbench/session/options.hpp"

// The checkers, traces, injected faults and debugger of one simulation.
namespace vnpu::testbench {

/// The faults of --inject afresh, without their log; null if there are none.
std::unique_ptr<SeededFaults> quiet_faults(const SessionOptions& given);

/// The instruments that the options ask for.
class Instrumentation {
 public:
  using Instruments = std::vector<Instrument*>;

  /// The checkers are on if `check`, or if an option names one, injects a fault or gives a
  /// debugger. The debugger also stops at each of their warnings.
  Instrumentation(const SessionOptions& given, bool check);
  Instrumentation(const Instrumentation&) = delete;
  Instrumentation& operator=(const Instrumentation&) = delete;

  /// A debugger of the caller's, such as gdb's. It must outlive this.
  void add_debugger(Debugger& debugger) { debuggers_.push_back(&debugger); }

  /// Calls `simulate`, again with fresh instruments whenever the debugger goes back in time, and
  /// writes the traces however that ends. Throws FatalFinding if a checker
  /// ended it, and passes on the RunStopped of a debugger that quit.
  void run(const std::function<void(const Instruments&)>& simulate,
           const ProgramNotes* notes = nullptr);

  /// The checkers' findings so far.
  [[nodiscard]] std::vector<Finding> findings() const;
  /// The same, as text.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct TraceFile {
    std::string path;
    std::string text;
    bool is_full = false;
  };

  void make_instruments();
  void simulate_once(const std::function<void(const Instruments&)>& simulate, bool has_program);
  [[nodiscard]] bool wants_new_simulation() const;
  TextSink guarded_log(const TextSink& on_log);
  TextSink open_trace(const std::string& path);
  void announce(const Finding& finding);
  [[nodiscard]] Instruments instruments() const;
  void conclude() const;
  void throw_if_fatal() const;

  SessionOptions given_;
  bool checks_;
  TextSink log_;
  std::exception_ptr log_failure_;  // thrown again when the run ends
  std::list<TraceFile> files_;
  std::vector<std::unique_ptr<Instrument>> traces_;
  std::optional<Checkers> checkers_;
  std::unique_ptr<SeededFaults> faults_;
  std::unique_ptr<Debugger> debugger_;  // that of the options
  std::vector<Debugger*> debuggers_;
};

}  // namespace vnpu::testbench
