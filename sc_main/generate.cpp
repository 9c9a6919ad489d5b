// `vnpu generate`.

#include <algorithm>
#include <iterator>

#include "sc_main/options.hpp"
#include "sc_main/output.hpp"
#include "sc_main/session_options.hpp"
#include "sc_main/token_lists.hpp"
#include "spec/support/files.hpp"
#include "testbench/session/generate_tokens.hpp"
#include "testbench/visual/html_report.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kDecoderOption{
    .names = "MODEL",
    .value = "FILE",
    .help = "an ONNX decoder with a past, an Optimum export's folder, or one from --save",
    .occurs = Occurs::required,
    .reads = Reads::file};

constexpr Option kPromptOption{
    .names = "--prompt",
    .value = "TOKENS",
    .help = "token numbers, such as 464,3290; or a text or .npy file of them",
    .reads = Reads::file};

constexpr Option kPromptLengthOption{
    .names = "--prompt-length", .value = "N", .help = "a prompt of so many random tokens"};

constexpr Option kDecoderPromptOption{
    .names = "--decoder-prompt",
    .value = "TOKENS",
    .help = "the decoder's first tokens after an encoder; by default its start token",
    .reads = Reads::file};

constexpr Option kEncoderContextOption{
    .names = "--encoder-context",
    .value = "N",
    .help = "the most tokens that an encoder takes; by default the prompt's"};

constexpr Option kIgnoreConfigOption{
    .names = "--ignore-config",
    .help = "apply none of the model's end, forced or suppressed tokens"};

constexpr Option kPromptSeedOption{.names = "--seed",
                                   .value = "N",
                                   .help = "for --prompt-length, and inputs that are not given",
                                   .default_value = "0"};

constexpr Option kMostTokensOption{.names = "--max-tokens",
                                   .value = "N",
                                   .help = "how many tokens to generate",
                                   .default_value = "32"};

constexpr Option kStopOption{.names = "--stop",
                             .value = "TOKENS",
                             .help = "end after any of these tokens",
                             .reads = Reads::file};

constexpr Option kForceOption{.names = "--force",
                              .value = "TOKENS",
                              .help = "feed these back in place of the model's own choices",
                              .reads = Reads::file};

constexpr Option kContextOption{
    .names = "--context",
    .value = "N",
    .help = "the most tokens that the cache holds; by default just enough"};

constexpr Option kChunkOption{
    .names = "--chunk",
    .value = "N",
    .help = "tokens of the prompt in one job; by default even parts of at most 128"};

constexpr Option kSaveOption{
    .names = "--save", .value = "DIR", .help = "write the programs there, such as decode.vnpu"};

constexpr Option kLogitsOption{.names = "--logits",
                               .value = "FILE.npy",
                               .help = "write the logits of each generated token",
                               .is_output_file = true};

constexpr Option kHazardsOption{.names = "--check", .help = "look for hazards in every job"};

testbench::GenerateOptions generate_options(const Arguments& arguments) {
  const auto number = [&](const Option& option) {
    return arguments.has(option) ? std::optional(arguments.integer(option, INT64_MIN, INT64_MAX))
                                 : std::nullopt;
  };
  return {.prompt = token_list(arguments, kPromptOption),
          .prompt_length = number(kPromptLengthOption),
          .max_tokens = number(kMostTokensOption),
          .stop = token_list(arguments, kStopOption),
          .force = token_list(arguments, kForceOption),
          .context = number(kContextOption),
          .chunk = number(kChunkOption),
          .save = arguments.value_if_given(kSaveOption),
          .logits = arguments.value_if_given(kLogitsOption),
          .decoder_prompt = token_list(arguments, kDecoderPromptOption),
          .encoder_context = number(kEncoderContextOption),
          .ignore_config = arguments.has(kIgnoreConfigOption)};
}

ExitStatus execute_generate(const Arguments& arguments) {
  auto [report, timeline] = testbench::generate_tokens(
      arguments.value(kDecoderOption), session_options(arguments), generate_options(arguments));
  publish(arguments, to_text(report), arguments.has(kJsonOption) ? to_json(report) : "");
  if (arguments.has(kHtmlOption)) {
    write_file(arguments.value(kHtmlOption), to_html(report, std::move(timeline)));
  }
  const std::optional<compiler::Findings>& hazards = report.generation.hazards;
  return hazards && !hazards->clean() ? ExitStatus::check_failed : ExitStatus::success;
}

}  // namespace

Subcommand generate_subcommand() {
  std::vector options{
      kDecoderOption,       kPromptOption,         kPromptLengthOption, kInputOption,
      kDecoderPromptOption, kEncoderContextOption, kIgnoreConfigOption, kPromptSeedOption,
      kMostTokensOption,    kStopOption,           kForceOption,        kContextOption,
      kChunkOption,         kTargetOption,         kSetOption,          kModeOption,
      kHazardsOption,       kSaveOption,           kLogitsOption,       kJsonOption,
      kHtmlOption,          kTraceOption,          kThreadsOption,      kMaxCommandsOption,
      kTimeoutOption};
  std::ranges::copy(compiler_options(), std::back_inserter(options));
  return {"generate", "Run a language model: a prompt, then token by token", options,
          execute_generate};
}

}  // namespace vnpu::cli
