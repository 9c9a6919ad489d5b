#pragma once

#include <map>
#include <string>
#include <vector>

#include "testbench/session/options.hpp"

// Pairs each member of SessionOptions with its name on the command line.
namespace vnpu::testbench {

/// Calls `visit(name, member)` for those that steer the compiler, and so mean nothing for a
/// compiled program. The names have no leading dashes.
void visit_compiler_options(auto& options, auto visit) {
  visit("shape", options.shape);
  visit("dim", options.dim);
  visit("from", options.from);
  visit("to", options.to);
  visit("precision", options.precision);
  visit("keep-wide", options.keep_wide);
  visit("placement", options.placement);
  visit("disable", options.disable);
  visit("relax-precision", options.relax_precision);
  visit("relaxed-type", options.relaxed_type);
  visit("dump-mps", options.dump_mps);
  visit("dump-after", options.dump_after);
}

/// The same for all.
void visit_options(auto& options, auto visit) {
  visit("target", options.target);
  visit("set", options.set);
  visit_compiler_options(options, visit);
  visit("input", options.input);
  visit("mode", options.mode);
  visit("cost-tables", options.cost_tables);
  visit("seed", options.seed);
  visit("threads", options.threads);
  visit("side-by-side", options.side_by_side);
  visit("iommu", options.iommu);
  visit("jitter", options.jitter);
  visit("max-commands", options.max_commands);
  visit("timeout", options.timeout);
  visit("what-if", options.what_if);
  visit("roofline", options.roofline);
  visit("check", options.check);
  visit("max-loss", options.max_loss);
  visit("expect", options.expect);
  visit("atol", options.atol);
  visit("rtol", options.rtol);
  visit("waive", options.waive);
  visit("warn", options.warn);
  visit("fatal", options.fatal);
  visit("inject", options.inject);
  visit("fault-seed", options.fault_seed);
  visit("garbage", options.garbage);
  visit("data-cache", options.data_cache);
  visit("store-buffer", options.store_buffer);
  visit("output-dir", options.output_dir);
  visit("dump-tensor", options.dump_tensor);
  visit("trace", options.trace);
  visit("register-trace", options.register_trace);
  visit("register-filter", options.register_filter);
  visit("vcd", options.vcd);
}

/// The values of options as they would be typed, by name.
using OptionWords = std::map<std::string, std::vector<std::string>>;

/// Reads those of `words` that SessionOptions has; its reports will list them all. Throws
/// InputError for a value of the wrong form. Ranges are checked where a value is used.
SessionOptions parse_options(const OptionWords& words);

/// For a report's `options`.
OptionWords reported_options(const SessionOptions& options);

/// One that was given and steers the compiler, such as "--precision"; empty if none was.
std::string given_compiler_option(const SessionOptions& options);

}  // namespace vnpu::testbench
