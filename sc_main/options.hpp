#pragma once

#include "sc_main/subcommand.hpp"
#include "spec/target/loader.hpp"
#include "testbench/tensor_io/tensor_files.hpp"

// The options that several subcommands share.
namespace vnpu::cli {

inline constexpr Option kModelOption{.names = "MODEL",
                                     .value = "FILE",
                                     .help = "an ONNX model or a compiled program",
                                     .occurs = Occurs::required,
                                     .reads = Reads::file};

inline constexpr Option kProgramOption{.names = "PROGRAM",
                                       .value = "FILE",
                                       .help = "a program from `vnpu compile`",
                                       .occurs = Occurs::required,
                                       .reads = Reads::file};

inline constexpr Option kProgramOutputOption{.names = "-o,--output",
                                             .value = "PROGRAM.vnpu",
                                             .help = "the program file to write",
                                             .occurs = Occurs::required,
                                             .is_output_file = true};

inline constexpr Option kTargetOption{.names = "--target",
                                      .value = "NAME|FILE.toml",
                                      .help = "the chip",
                                      .default_value = kDefaultTarget,
                                      .reads = Reads::file};

inline constexpr Option kSetOption{.names = "--set",
                                   .value = "KEY=VALUE",
                                   .help = "override a target value, such as vtcm.size=2MiB",
                                   .occurs = Occurs::repeated};

inline constexpr Option kInputOption{
    .names = "--input",
    .value = "NAME=FILE",
    .help = "an input, from .npy, .npz, .pb or raw bytes; or FILE.npz, for all of its arrays",
    .occurs = Occurs::repeated,
    .reads = Reads::named_file};

inline constexpr Option kSeedOption{.names = "--seed",
                                    .value = "N",
                                    .help = "for the random values of inputs that are not given",
                                    .default_value = "0"};

inline constexpr Option kOutputDirectoryOption{
    .names = "--output-dir",
    .value = "DIR",
    .help = "write output_0.npy, output_1.npy, ... there",
    .writes_in_directory = testbench::is_output_file_name};

inline constexpr Option kLogOption{
    .names = "--log",
    .value = "PATTERN=LEVEL",
    .help = "log to standard error, such as 'npu.core_0.dma*=debug'; a level alone is for all",
    .occurs = Occurs::repeated};

inline constexpr Option kJsonOption{.names = "--json",
                                    .value = "FILE",
                                    .help = "write the report as JSON; - for standard output",
                                    .is_output_file = true,
                                    .may_be_a_stream = true};

inline constexpr Option kModeOption{.names = "--mode",
                                    .value = "full|timing|functional",
                                    .help = "values and cycles, cycles alone, or values alone",
                                    .default_value = "full",
                                    .is_choice = true};

inline constexpr Option kMaxCommandsOption{
    .names = "--max-commands",
    .value = "N",
    .help = "a job that issues more commands counts as hung"};

inline constexpr Option kTimeoutOption{
    .names = "--timeout",
    .value = "TIME",
    .help = "a run that lasts longer, in simulated time, counts as hung"};

inline constexpr Option kThreadsOption{.names = "--threads",
                                       .value = "N",
                                       .help = "host threads for compiling and for the arithmetic"};

inline constexpr Option kHtmlOption{.names = "--html",
                                    .value = "FILE",
                                    .help = "write the report as one page, with plots",
                                    .is_output_file = true};

inline constexpr Option kTraceOption{.names = "--trace",
                                     .value = "FILE",
                                     .help = "write a trace of the engines for Perfetto",
                                     .is_output_file = true};

inline constexpr Option kCostTablesOption{
    .names = "--cost-tables",
    .value = "FILE.csv",
    .help = "estimate with these tables, from `vnpu calibrate`",
    .reads = Reads::file};

}  // namespace vnpu::cli
