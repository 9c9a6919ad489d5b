#include "sc_main/session_options.hpp"

#include <cstdio>

#include "sc_main/options.hpp"
#include "sc_main/terminal.hpp"
#include "testbench/session/option_table.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kPrecisionOption{.names = "--precision",
                                  .value = "fp16|bf16|fp32",
                                  .help = "how float32 models run",
                                  .default_value = "fp16",
                                  .is_choice = true};

constexpr Option kKeepWideOption{
    .names = "--keep-wide",
    .value = "PATTERN",
    .help = "keep these tensors or nodes in f32; NAME+ adds what follows, NAME=bf16 uses bf16",
    .occurs = Occurs::repeated};

constexpr Option kShapeOption{.names = "--shape",
                              .value = "NAME=1x3x224x224",
                              .help = "fix the shape of an input",
                              .occurs = Occurs::repeated};

constexpr Option kDimensionOption{.names = "--dim",
                                  .value = "NAME=EXTENT",
                                  .help = "fix a symbolic dimension, such as batch=1",
                                  .occurs = Occurs::repeated};

constexpr Option kFromOption{.names = "--from",
                             .value = "TENSOR",
                             .help = "cut the model: this tensor becomes an input",
                             .occurs = Occurs::repeated};

constexpr Option kToOption{.names = "--to",
                           .value = "TENSOR",
                           .help = "cut the model: these tensors replace its outputs",
                           .occurs = Occurs::repeated};

constexpr Option kPlacementOption{.names = "--placement",
                                  .value = "milp|greedy",
                                  .help = "how to choose what stays in VTCM",
                                  .default_value = "milp",
                                  .is_choice = true};

constexpr Option kDisableOption{.names = "--disable",
                                .value = "NAME[,NAME]",
                                .help = "switch optimisations off; `vnpu compile` lists them",
                                .occurs = Occurs::repeated};

constexpr Option kRelaxPrecisionOption{
    .names = "--relax-precision", .help = "let fp32 tensors be narrowed where that avoids a spill"};

constexpr Option kRelaxedTypeOption{.names = "--relaxed-type",
                                    .value = "fp16|bf16",
                                    .help = "what --relax-precision narrows to",
                                    .default_value = "fp16",
                                    .is_choice = true};

constexpr Option kDumpMpsOption{
    .names = "--dump-mps",
    .value = "DIR",
    .help = "write the placement problems there, as placement_0.mps, ..."};

constexpr Option kDumpAfterOption{
    .names = "--dump-after",
    .value = "STAGE",
    .help = "print the compiler's IR after a stage, such as import, or all",
    .occurs = Occurs::repeated};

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

constexpr Option kGarbageOption{.names = "--garbage",
                                .value = "SEED",
                                .help = "start DDR and VTCM with garbage instead of zeros"};

constexpr Option kDataCacheOption{
    .names = "--data-cache", .help = "give the control CPU a cache that the NPU does not snoop"};

constexpr Option kStoreBufferOption{.names = "--store-buffer",
                                    .help = "hold the control CPU's writes back until a barrier"};

}  // namespace

std::vector<Option> compiler_options() {
  return {kShapeOption,          kDimensionOption,   kFromOption,      kToOption,
          kPrecisionOption,      kKeepWideOption,    kPlacementOption, kDisableOption,
          kRelaxPrecisionOption, kRelaxedTypeOption, kDumpMpsOption,   kDumpAfterOption};
}

std::vector<Option> workload_options(const std::vector<Option>& others) {
  std::vector<Option> options = {kModelOption, kTargetOption, kSetOption, kInputOption};
  for (const std::vector<Option>& group : {others, compiler_options()}) {
    options.insert(options.end(), group.begin(), group.end());
  }
  return options;
}

std::vector<Option> with_instrument_options(std::vector<Option> others) {
  others.insert(others.end(), {kWaiveOption, kWarnOption, kFatalOption, kRegisterTraceOption,
                               kRegisterFilterOption, kWaveformOption, kInjectOption,
                               kFaultSeedOption, kGarbageOption});
  return others;
}

std::vector<Option> with_cpu_options(std::vector<Option> others) {
  others.insert(others.end(), {kDataCacheOption, kStoreBufferOption});
  return others;
}

SessionOptions session_options(const Arguments& arguments) {
  SessionOptions options = testbench::parse_options(arguments.given_options());
  options.timeline = arguments.has(kHtmlOption);
  options.on_log = [](std::string_view text) { print_lines(stderr, text); };
  options.on_dump = [stream = arguments.value(kJsonOption) == "-" ? stderr : stdout](
                        std::string_view text) { print_lines(stream, text); };
  return options;
}

}  // namespace vnpu::cli
