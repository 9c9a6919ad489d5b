#include "testbench/session/instrumentation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/progress.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/session/errors.hpp"
#include "testbench/session/option_values.hpp"
#include "testbench/tracing/register_trace.hpp"
#include "testbench/tracing/waveform.hpp"

namespace vnpu::testbench {
namespace {

/// A trace is kept in memory, so that its file appears whole.
constexpr std::int64_t kLongestTraceBytes = 512 * kMiB;

/// "all" comes first, so that a name is an exception to it wherever it stands.
CheckPolicy policy_of(const SessionOptions& given) {
  struct Setting {
    std::string_view option;
    const std::vector<std::string>& checks;
    Severity severity;
  };
  CheckPolicy policy;
  for (const bool general : {true, false}) {
    for (const Setting& setting : {Setting{"--waive", given.waive, Severity::waived},
                                   Setting{"--warn", given.warn, Severity::warning},
                                   Setting{"--fatal", given.fatal, Severity::fatal}}) {
      for (const std::string& names : setting.checks) {
        if ((to_lower(names) == "all") == general) {
          with_context(setting.option, [&] { policy.set(names, setting.severity); });
        }
      }
    }
  }
  return policy;
}

std::vector<FaultRule> fault_rules_of(const SessionOptions& given) {
  std::vector<FaultRule> rules;
  for (const std::string& text : given.inject) {
    rules.push_back(with_context("--inject", [&] { return parse_fault_rule(text); }));
  }
  return rules;
}

std::unique_ptr<SeededFaults> faults_of(const SessionOptions& given, const TextSink& log) {
  if (given.inject.empty()) {
    return nullptr;
  }
  return std::make_unique<SeededFaults>(
      fault_rules_of(given),
      require_within("--fault-seed", given.fault_seed.value_or(0), 0, INT64_MAX), log);
}

}  // namespace

std::unique_ptr<SeededFaults> quiet_faults(const SessionOptions& given) {
  return faults_of(given, [](std::string_view) {});
}

Instrumentation::Instrumentation(const SessionOptions& given, bool check)
    : given_(given), checks_(check || given.debugger != nullptr), log_(guarded_log(given.on_log)) {
  if (!given.register_filter.empty() && !given.register_trace) {
    throw InputError("--register-filter does nothing without --register-trace FILE");
  }
  if (given.fault_seed && given.inject.empty()) {
    throw InputError("--fault-seed does nothing without --inject FAULT[,rate=P|,at=N]");
  }
  for (const auto* names : {&given.waive, &given.warn, &given.fatal, &given.inject}) {
    checks_ |= !names->empty();
  }
  make_instruments();
}

void Instrumentation::make_instruments() {
  const SessionOptions& given = given_;
  traces_.clear();
  files_.clear();
  if (checks_) {
    checkers_.emplace(policy_of(given), [this](const auto& finding) { announce(finding); });
  }
  if (given.register_trace) {
    traces_.push_back(std::make_unique<RegisterTrace>(
        open_trace(*given.register_trace),
        with_context("--register-filter", [&] { return RegisterFilter(given.register_filter); })));
  }
  if (given.vcd) {
    traces_.push_back(std::make_unique<Waveform>(open_trace(*given.vcd)));
  }
  faults_ = faults_of(given, log_);
}

/// An exception must not leave a SystemC process: the kernel would replace it with one of its own.
TextSink Instrumentation::guarded_log(const TextSink& on_log) {
  return [this, on_log](std::string_view text) {
    try {
      if (on_log && !log_failure_ && std::ranges::none_of(debuggers_, &Debugger::is_replaying)) {
        on_log(text);
      }
    } catch (...) {
      log_failure_ = std::current_exception();
    }
  };
}

TextSink Instrumentation::open_trace(const std::string& path) {
  if (path == "-") {
    return log_;
  }
  return [&file = files_.emplace_back(TraceFile{.path = path})](std::string_view text) {
    file.is_full |= std::ssize(file.text) >= kLongestTraceBytes;
    if (!file.is_full) {
      file.text += text;
    }
  };
}

void Instrumentation::announce(const Finding& finding) {
  log_(describe(finding));
  for (Debugger* debugger : debuggers_) {
    debugger->found(info_of(finding.check).name, describe(finding),
                    finding.severity == Severity::fatal);
  }
}

Instrumentation::Instruments Instrumentation::instruments() const {
  Instruments all;
  for (const auto& trace : traces_) {
    all.push_back(trace.get());
  }
  if (faults_) {
    all.push_back(faults_.get());
  }
  if (checkers_) {
    const Instruments checkers = checkers_->instruments();
    all.insert(all.end(), checkers.begin(), checkers.end());
  }
  all.insert(all.end(), debuggers_.begin(), debuggers_.end());
  return all;
}

bool Instrumentation::wants_new_simulation() const {
  return std::ranges::any_of(debuggers_, &Debugger::wants_new_simulation);
}

/// How a simulation ends is of no interest once the debugger has left it for another.
void Instrumentation::simulate_once(const std::function<void(const Instruments&)>& simulate,
                                    bool has_program) {
  if (checkers_ && has_program) {
    checkers_->leave_out_commands();
  }
  try {
    simulate(instruments());
  } catch (const std::runtime_error&) {
    if (!wants_new_simulation()) {
      throw;
    }
  }
}

void Instrumentation::run(const std::function<void(const Instruments&)>& simulate,
                          const ProgramNotes* notes) {
  if (given_.debugger != nullptr) {
    hide_progress();
    debugger_ = std::make_unique<Debugger>(*given_.debugger, notes);
    add_debugger(*debugger_);
  }
  if (debuggers_.size() == 1) {  // neither of two would replay what the other did
    debuggers_.front()->allow_replays();
  }
  try {
    for (simulate_once(simulate, notes != nullptr); wants_new_simulation();
         simulate_once(simulate, notes != nullptr)) {
      make_instruments();
    }
  } catch (const RunStopped&) {
    conclude();
    throw_if_fatal();
    throw;
  } catch (const InputError&) {
    throw;  // nothing has run
  } catch (const std::exception&) {
    conclude();
    throw;
  }
  conclude();
  throw_if_fatal();
}

void Instrumentation::throw_if_fatal() const {
  if (const Finding* fatal = checkers_ ? checkers_->fatal() : nullptr) {
    throw FatalFinding(describe(*fatal), info_of(fatal->check).is_hang);
  }
}

std::vector<Finding> Instrumentation::findings() const {
  return checkers_ ? checkers_->findings() : std::vector<Finding>();
}

std::vector<std::string> Instrumentation::warnings() const {
  std::vector<std::string> described;
  for (const Finding& finding : findings()) {
    described.push_back(describe(finding));
  }
  return described;
}

void Instrumentation::conclude() const {
  if (checkers_) {
    for (const Finding& finding : checkers_->findings()) {
      if (finding.count > 1) {
        log_(fmt::format("note: [{}] on {} happened {} times at that place\n",
                         info_of(finding.check).name, finding.subject,
                         format_count(finding.count)));
      }
    }
  }
  if (faults_) {
    for (const auto& [rule, chances, strikes] : faults_->tallies()) {
      log_(fmt::format("note: [{}] was injected at {} of its {} chances\n", name_of(rule.kind),
                       format_count(strikes), format_count(chances)));
    }
  }
  for (const TraceFile& file : files_) {
    write_file(file.path, file.text);
    if (file.is_full) {
      log_(fmt::format("note: {} ends early, at the limit of {}\n", file.path,
                       format_bytes(kLongestTraceBytes)));
    }
  }
  if (log_failure_) {
    std::rethrow_exception(log_failure_);
  }
}

}  // namespace vnpu::testbench
