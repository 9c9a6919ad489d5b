#include "sc_main/instrumentation.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "sc_main/terminal.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/progress.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/tracing/register_trace.hpp"
#include "testbench/tracing/waveform.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kWaiveOption{.names = "--waive",
                              .value = "CHECK",
                              .help = "silence a checker, or all",
                              .occurs = Occurs::repeated};

constexpr Option kWarnOption{.names = "--warn",
                             .value = "CHECK",
                             .help = "let a checker warn, and carry on",
                             .occurs = Occurs::repeated};

constexpr Option kFatalOption{.names = "--fatal",
                              .value = "CHECK",
                              .help = "let a checker, or all, end the run",
                              .occurs = Occurs::repeated};

constexpr Option kRegisterTraceOption{.names = "--register-trace",
                                      .value = "FILE",
                                      .help = "write each register access; - for standard error",
                                      .is_output_file = true,
                                      .may_be_a_stream = true};

constexpr Option kRegisterFilterOption{.names = "--register-filter",
                                       .value = "PATTERN",
                                       .help = "what to trace, such as dma, write:* or !*.status",
                                       .occurs = Occurs::repeated};

constexpr Option kWaveformOption{.names = "--vcd",
                                 .value = "FILE",
                                 .help = "write waveforms of interrupts and engine states",
                                 .is_output_file = true,
                                 .may_be_a_stream = true};

constexpr Option kInjectOption{.names = "--inject",
                               .value = "FAULT[,rate=P|,at=N]",
                               .help =
                                   "bus-error, bit-flip, engine-hang, lost-interrupt, "
                                   "late-interrupt or spurious-interrupt",
                               .occurs = Occurs::repeated};

constexpr Option kFaultSeedOption{
    .names = "--fault-seed", .value = "N", .help = "for --inject", .default_value = "0"};

/// A trace is kept in memory, so that its file appears whole.
constexpr std::int64_t kLongestTraceBytes = 512 * kMiB;

void log_text(std::string_view text) { print_lines(stderr, text); }

/// "all" comes first, so that a name is an exception to it wherever it stands.
testbench::CheckPolicy policy_of(const Arguments& arguments) {
  using testbench::Severity;
  testbench::CheckPolicy policy;
  for (const bool general : {true, false}) {
    for (const auto& setting :
         {std::pair{&kWaiveOption, Severity::waived}, std::pair{&kWarnOption, Severity::warning},
          std::pair{&kFatalOption, Severity::fatal}}) {
      for (const std::string& names : arguments.values(*setting.first)) {
        if ((to_lower(names) == "all") == general) {
          with_context(setting.first->names, [&] { policy.set(names, setting.second); });
        }
      }
    }
  }
  return policy;
}

std::vector<testbench::FaultRule> fault_rules_of(const Arguments& arguments) {
  std::vector<testbench::FaultRule> rules;
  for (const std::string& text : arguments.values(kInjectOption)) {
    rules.push_back(
        with_context(kInjectOption.names, [&] { return testbench::parse_fault_rule(text); }));
  }
  return rules;
}

std::unique_ptr<testbench::SeededFaults> faults_of(const Arguments& arguments,
                                                   const testbench::TextSink& log) {
  if (!arguments.has(kInjectOption)) {
    return nullptr;
  }
  return std::make_unique<testbench::SeededFaults>(
      fault_rules_of(arguments), arguments.integer(kFaultSeedOption, 0, INT64_MAX), log);
}

void require_companion(const Arguments& arguments, const Option& option, const Option& needed) {
  if (arguments.has(option) && !arguments.has(needed)) {
    throw InputError(
        fmt::format("{} does nothing without {} {}", option.names, needed.names, needed.value));
  }
}

}  // namespace

std::unique_ptr<testbench::SeededFaults> quiet_faults(const Arguments& arguments) {
  return faults_of(arguments, [](std::string_view) {});
}

std::vector<Option> with_instrument_options(std::vector<Option> others) {
  others.insert(others.end(),
                {kWaiveOption, kWarnOption, kFatalOption, kRegisterTraceOption,
                 kRegisterFilterOption, kWaveformOption, kInjectOption, kFaultSeedOption});
  return others;
}

Instrumentation::Instrumentation(const Arguments& arguments, bool check) {
  require_companion(arguments, kRegisterFilterOption, kRegisterTraceOption);
  require_companion(arguments, kFaultSeedOption, kInjectOption);
  for (const Option& option : {kWaiveOption, kWarnOption, kFatalOption, kInjectOption}) {
    check |= arguments.has(option);
  }
  if (check) {
    checkers_.emplace(policy_of(arguments), [this](const auto& finding) { announce(finding); });
  }
  if (arguments.has(kRegisterTraceOption)) {
    traces_.push_back(std::make_unique<testbench::RegisterTrace>(
        open_trace(arguments.value(kRegisterTraceOption)),
        with_context(kRegisterFilterOption.names, [&] {
          return testbench::RegisterFilter(arguments.values(kRegisterFilterOption));
        })));
  }
  if (arguments.has(kWaveformOption)) {
    traces_.push_back(
        std::make_unique<testbench::Waveform>(open_trace(arguments.value(kWaveformOption))));
  }
  faults_ = faults_of(arguments, log_text);
}

testbench::TextSink Instrumentation::open_trace(const std::string& path) {
  if (path == "-") {
    return log_text;
  }
  return [&file = files_.emplace_back(TraceFile{.path = path})](std::string_view text) {
    file.is_full |= std::ssize(file.text) >= kLongestTraceBytes;
    if (!file.is_full) {
      file.text += text;
    }
  };
}

void Instrumentation::announce(const testbench::Finding& finding) {
  log_text(describe(finding));
  if (debugger_ != nullptr && finding.severity == testbench::Severity::warning) {
    debugger_->pause(fmt::format("the checker {} warned", info_of(finding.check).name));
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
  if (debugger_ != nullptr) {
    all.push_back(debugger_.get());
  }
  return all;
}

std::optional<ExitStatus> Instrumentation::run(
    const std::function<void(const Instruments&)>& simulate, const ProgramNotes* notes) {
  if (console_) {
    hide_progress();
    debugger_ = std::make_unique<testbench::Debugger>(*console_, notes);
  }
  std::optional<ExitStatus> status;
  try {
    simulate(instruments());
  } catch (const testbench::RunStopped&) {
    status = ExitStatus::success;
  } catch (const InputError&) {
    throw;  // nothing has run
  } catch (const std::exception&) {
    conclude();
    throw;
  }
  conclude();
  if (const testbench::Finding* fatal = checkers_ ? checkers_->fatal() : nullptr) {
    return info_of(fatal->check).is_hang ? ExitStatus::device_fault : ExitStatus::check_failed;
  }
  return status;
}

void Instrumentation::conclude() const {
  if (checkers_) {
    for (const testbench::Finding& finding : checkers_->findings()) {
      if (finding.count > 1) {
        log_text(fmt::format("note: [{}] on {} happened {} times at that place\n",
                             info_of(finding.check).name, finding.subject,
                             format_count(finding.count)));
      }
    }
  }
  if (faults_) {
    for (const auto& [rule, chances, strikes] : faults_->tallies()) {
      log_text(fmt::format("note: [{}] was injected at {} of its {} chances\n", name_of(rule.kind),
                           format_count(strikes), format_count(chances)));
    }
  }
  for (const TraceFile& file : files_) {
    write_file(file.path, file.text);
    if (file.is_full) {
      log_text(fmt::format("note: {} ends early, at the limit of {}\n", file.path,
                           format_bytes(kLongestTraceBytes)));
    }
  }
}

}  // namespace vnpu::cli
