#include "hw_models/ddr/trace_file.hpp"
#include "sc_main/options.hpp"
#include "sc_main/output.hpp"
#include "testbench/report/dram_report.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kDramTraceOption{.names = "TRACE",
                                  .value = "FILE",
                                  .help = "requests, in the format of DRAMsim3 or Ramulator",
                                  .occurs = Occurs::required,
                                  .reads = Reads::file};

constexpr Option kWrapOption{.names = "--wrap",
                             .help = "take addresses modulo the size of the DDR"};

ExitStatus execute_dram(const Arguments& arguments) {
  const ResolvedTarget target =
      resolve_target(arguments.value(kTargetOption), arguments.values(kSetOption));
  const hw::TraceResult result = hw::play_trace_file(
      arguments.value(kDramTraceOption), target.target.ddr,
      arguments.has(kWrapOption) ? hw::HighAddresses::wrap : hw::HighAddresses::refuse);
  publish(arguments, testbench::to_text(result, target), testbench::to_json(result, target));
  return ExitStatus::success;
}

}  // namespace

Subcommand dram_subcommand() {
  return {"dram",
          "Play a trace of 64-byte requests into the DDR model",
          {kDramTraceOption, kTargetOption, kSetOption, kWrapOption, kJsonOption},
          execute_dram};
}

}  // namespace vnpu::cli
