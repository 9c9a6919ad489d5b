// `vnpu estimate`.

#include "sc_main/options.hpp"
#include "sc_main/output.hpp"
#include "sc_main/session_options.hpp"
#include "testbench/session/session.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kRooflineOption{
    .names = "--roofline", .help = "give each layer's roofline from the graph, without compiling"};

ExitStatus execute_estimate(const Arguments& arguments) {
  const Session session(arguments.value(kModelOption), session_options(arguments),
                        Session::Purpose::estimate);
  publish(arguments, session.estimate().report);
  return ExitStatus::success;
}

}  // namespace

Subcommand estimate_subcommand() {
  return {"estimate", "Give a range of cycles without simulating",
          workload_options(
              {kRooflineOption, kCostTablesOption, kJsonOption, kHtmlOption, kThreadsOption}),
          execute_estimate};
}

}  // namespace vnpu::cli
