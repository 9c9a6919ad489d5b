#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sc_main/subcommand.hpp"
#include "testbench/checkers/checkers.hpp"
#include "testbench/debugger/debugger.hpp"
#include "testbench/faults/seeded_faults.hpp"

namespace vnpu::cli {

/// `others`, followed by the options of the checkers, the traces and fault injection.
std::vector<Option> with_instrument_options(std::vector<Option> others);

/// The faults of --inject afresh, without their log; null if there are none.
std::unique_ptr<testbench::SeededFaults> quiet_faults(const Arguments& arguments);

/// The instruments that a command line asks for.
class Instrumentation {
 public:
  using Instruments = std::vector<testbench::Instrument*>;

  /// The checkers are on if `check`, or if an option names one or injects a fault.
  Instrumentation(const Arguments& arguments, bool check);
  Instrumentation(const Instrumentation&) = delete;
  Instrumentation& operator=(const Instrumentation&) = delete;

  /// It also stops at each warning.
  void use_debugger(testbench::Console console) { console_ = std::move(console); }

  /// Calls `simulate`, and writes the traces however that ends. Returns the exit status if an
  /// instrument decided it: a fatal finding, or the debugger's quit.
  std::optional<ExitStatus> run(const std::function<void(const Instruments&)>& simulate,
                                const ProgramNotes* notes = nullptr);

 private:
  struct TraceFile {
    std::string path;
    std::string text;
    bool is_full = false;
  };

  testbench::TextSink open_trace(const std::string& path);
  void announce(const testbench::Finding& finding);
  [[nodiscard]] Instruments instruments() const;
  void conclude() const;

  std::list<TraceFile> files_;
  std::vector<std::unique_ptr<testbench::Instrument>> traces_;
  std::optional<testbench::Checkers> checkers_;
  std::unique_ptr<testbench::SeededFaults> faults_;
  std::optional<testbench::Console> console_;
  std::unique_ptr<testbench::Debugger> debugger_;
};

// `vnpu run` and `vnpu boot`, for `vnpu debug` to call.
ExitStatus run_with(const Arguments& arguments, Instrumentation& instrumentation);
ExitStatus boot_with(const Arguments& arguments, Instrumentation& instrumentation);

}  // namespace vnpu::cli
