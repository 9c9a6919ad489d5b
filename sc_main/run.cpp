// `vnpu run`.

#include "sc_main/debuggable.hpp"
#include "sc_main/options.hpp"
#include "sc_main/output.hpp"
#include "sc_main/session_options.hpp"
#include "testbench/session/session.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kCheckOption{
    .names = "--check",
    .help =
        "look for hazards, wrong outputs and wrong passes, and measure the loss to --precision"};

constexpr Option kMaxLossOption{
    .names = "--max-loss",
    .value = "X",
    .help = "as --check, and fail if --precision costs an output a relative error over X"};

constexpr Option kWhatIfOption{
    .names = "--what-if", .help = "run each change that the diagnosis suggests, and give its gain"};

constexpr Option kJitterOption{
    .names = "--jitter",
    .value = "SEED",
    .help = "perturb the latencies; a correct program gives the same outputs"};

constexpr Option kIommuOption{.names = "--iommu",
                              .help = "translate addresses, so that a stray access faults"};

constexpr Option kSideBySideOption{
    .names = "--side-by-side",
    .value = "JOBS",
    .help = "run so many jobs at once, each on its share of the cores"};

constexpr Option kExpectOption{.names = "--expect",
                               .value = "NAME=FILE",
                               .help = "compare a tensor with a golden .npy, .pb or raw file",
                               .occurs = Occurs::repeated,
                               .reads = Reads::named_file};

constexpr Option kAbsoluteToleranceOption{.names = "--atol",
                                          .value = "X",
                                          .help = "the absolute error that --expect allows",
                                          .default_value = "0"};

constexpr Option kRelativeToleranceOption{.names = "--rtol",
                                          .value = "X",
                                          .help = "the relative error that --expect allows",
                                          .default_value = "0"};

constexpr Option kDumpTensorOption{.names = "--dump-tensor",
                                   .value = "NAME",
                                   .help = "also write this ONNX tensor into --output-dir",
                                   .occurs = Occurs::repeated};

ExitStatus execute_run(const Arguments& arguments) {
  return run_with(arguments, session_options(arguments));
}

}  // namespace

ExitStatus run_with(const Arguments& arguments, const SessionOptions& options) {
  const Result result = Session(arguments.value(kModelOption), options).run();
  publish(arguments, result.report);
  return result.passed ? ExitStatus::success : ExitStatus::check_failed;
}

Subcommand run_subcommand() {
  return {"run", "Compile if need be, simulate, and report",
          workload_options(with_instrument_options(with_cpu_options({kModeOption,
                                                                     kCostTablesOption,
                                                                     kCheckOption,
                                                                     kMaxLossOption,
                                                                     kWhatIfOption,
                                                                     kSeedOption,
                                                                     kOutputDirectoryOption,
                                                                     kJsonOption,
                                                                     kHtmlOption,
                                                                     kTraceOption,
                                                                     kThreadsOption,
                                                                     kSideBySideOption,
                                                                     kIommuOption,
                                                                     kJitterOption,
                                                                     kMaxCommandsOption,
                                                                     kTimeoutOption,
                                                                     kExpectOption,
                                                                     kAbsoluteToleranceOption,
                                                                     kRelativeToleranceOption,
                                                                     kDumpTensorOption}))),
          execute_run};
}

}  // namespace vnpu::cli
