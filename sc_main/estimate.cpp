#include "sc_main/options.hpp"
#include "sc_main/output.hpp"
#include "sc_main/visual_outputs.hpp"
#include "sc_main/workload.hpp"

namespace vnpu::cli {
namespace {

ExitStatus execute_estimate(const Arguments& arguments) {
  Workload workload = load_workload(arguments, Weights::unused);
  add_estimate(workload.report);
  publish(arguments, workload.report);
  VisualOutputs(arguments).write_page(workload.report);
  return ExitStatus::success;
}

}  // namespace

Subcommand estimate_subcommand() {
  return {"estimate", "Give a range of cycles without simulating",
          workload_options({kCostTablesOption, kJsonOption, kHtmlOption}), execute_estimate};
}

}  // namespace vnpu::cli
