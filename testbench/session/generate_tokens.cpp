#include "testbench/session/generate_tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>

#include "compiler/frontend/decoder/decoder.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/passes/range_limits.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/progress.hpp"
#include "spec/support/text.hpp"
#include "testbench/generation/encoder_inputs.hpp"
#include "testbench/generation/language_model.hpp"
#include "testbench/generation/streaming.hpp"
#include "testbench/session/compiler_options.hpp"
#include "testbench/session/option_table.hpp"
#include "testbench/session/option_values.hpp"
#include "testbench/session/recording.hpp"
#include "testbench/session/simulation_options.hpp"
#include "testbench/session/workload.hpp"
#include "testbench/tensor_io/npy.hpp"

namespace vnpu::testbench {
namespace {

constexpr int64_t kMostContext = int64_t{1} << 17;
constexpr int64_t kMostChunk = 4096;
constexpr int64_t kMostDefaultChunk = 128;
constexpr int64_t kDefaultMostTokens = 32;

/// What the options ask of one model. A prompt of random tokens has only its length at first.
struct GenerationOrder {
  GenerationRequest request;
  EncoderSource source;
  bool is_prompt_encoded = false;

  [[nodiscard]] Tokens& main_prompt() { return is_prompt_encoded ? source.tokens : request.prompt; }
};

TokenRules rules_of(const LanguageInterface& model, const GenerateOptions& asked) {
  const TokenRules rules = with_context("the model's config.json or generation_config.json",
                                        [&] { return parse_token_rules(model.settings); });
  return asked.ignore_config ? TokenRules{.start = rules.start} : rules;
}

void require_suitable_options(const LanguageInterface& model, const GenerateOptions& asked,
                              const InputFiles& files) {
  const char* unsuited = !files.empty()                  ? "--input"
                         : !asked.decoder_prompt.empty() ? "--decoder-prompt"
                                                         : nullptr;
  if (!model.has_encoder && unsuited != nullptr) {
    throw InputError(
        fmt::format("{} is for a model with an encoder, and this one has none", unsuited));
  }
  if (asked.encoder_context && model.source_input.empty()) {
    throw InputError("--encoder-context is for a model whose encoder takes tokens");
  }
  const bool is_speech_or_image = model.has_encoder && model.source_input.empty();
  const bool has_other_prompt =
      is_speech_or_image ? !asked.decoder_prompt.empty() : files.contains(model.source_input);
  const auto prompts = std::ranges::count(
      std::array{!asked.prompt.empty(), asked.prompt_length.has_value(), has_other_prompt}, true);
  if (prompts > 1 && has_other_prompt) {
    throw InputError(
        fmt::format("{} gives the prompt, so leave out --prompt and --prompt-length",
                    is_speech_or_image ? "--decoder-prompt" : "--input " + model.source_input));
  }
  if (prompts > 1 || (prompts == 0 && !is_speech_or_image)) {
    throw InputError("give either --prompt TOKENS or --prompt-length N");
  }
}

GenerationOrder generation_order(const LanguageInterface& model, const SessionOptions& given,
                                 const GenerateOptions& asked) {
  GenerationOrder order{
      .request = {.prompt = asked.decoder_prompt,
                  .most_tokens = asked.force.empty() ? kDefaultMostTokens : std::ssize(asked.force),
                  .forced = asked.force,
                  .stops = asked.stop,
                  .rules = rules_of(model, asked),
                  .keeps_logits = asked.logits.has_value(),
                  .checks_hazards = given.check},
      .source = {.files = asked.inputs},
      .is_prompt_encoded = !model.source_input.empty()};
  GenerationRequest& request = order.request;
  InputFiles& files = order.source.files;
  files.merge(read_input_files(given));
  require_suitable_options(model, asked, files);
  if (asked.max_tokens) {
    request.most_tokens = require_within("--max-tokens", *asked.max_tokens, 1, kMostContext);
  }
  if (asked.prompt_length) {
    order.main_prompt().resize(
        require_within("--prompt-length", *asked.prompt_length, 1, kMostContext));
  } else if (!asked.prompt.empty()) {
    order.main_prompt() = asked.prompt;
  } else if (order.is_prompt_encoded) {
    order.main_prompt() = tokens_of(files.extract(model.source_input).mapped());
  }
  if (request.prompt.empty()) {
    if (!request.rules.start) {
      throw InputError(
          "no config.json or generation_config.json beside the model gives its "
          "decoder_start_token_id; give that token with --decoder-prompt");
    }
    request.prompt = {*request.rules.start};
  }
  return order;
}

void fill_at_random(GenerationOrder& order, const GenerationReport& report) {
  const DecoderPrograms& programs = report.programs;
  const int64_t vocabulary = order.is_prompt_encoded && programs.encoder->vocabulary > 0
                                 ? programs.encoder->vocabulary
                                 : programs.vocabulary();
  std::mt19937_64 random(report.seed);
  std::ranges::generate(order.main_prompt(), [&] {
    return static_cast<int64_t>(random() % static_cast<uint64_t>(vocabulary));
  });
}

int64_t context_for(const GenerateOptions& asked, const GenerationRequest& request) {
  const int64_t prompt = std::ssize(request.prompt);
  const int64_t needed = prompt + request.most_tokens - 1;
  const int64_t context =
      asked.context ? require_within("--context", *asked.context, compiler::kLeastPastTokens + 1,
                                     kMostContext)
                    : std::min(std::max(needed, prompt + compiler::kLeastPastTokens), kMostContext);
  require_context(request, context);
  return context;
}

int64_t chunk_for(const GenerateOptions& asked, const LanguageModel& model, int64_t prompt,
                  int64_t context) {
  int64_t chunk = 1;
  if (asked.chunk) {
    chunk = require_within("--chunk", *asked.chunk, 1, kMostChunk);
  } else if (model.takes_several_tokens()) {
    chunk = ceil_div(prompt, ceil_div(prompt, kMostDefaultChunk));
  }
  return std::min(chunk, context - compiler::kLeastPastTokens);
}

GenerationOrder compile_programs(const SessionOptions& given, const GenerateOptions& asked,
                                 GenerationReport& report) {
  const compiler::CompileOptions compiling = compile_options(given);
  compiler::ImportOptions importing = import_options(given);
  if (!importing.optimisations.has(compiler::Optimisation::flash_attention)) {
    throw InputError("generate needs flash-attention: no other lowering follows the length");
  }
  const Progress progress("compiling");
  const LanguageModel model(report.path, report.mode == hw::Mode::timing);
  GenerationOrder order = generation_order(model.interface(), given, asked);
  ProgramSizes sizes{.context = context_for(asked, order.request),
                     .encoder_context = std::ssize(order.source.tokens)};
  sizes.chunk = chunk_for(asked, model, std::ssize(order.request.prompt), sizes.context);
  if (asked.encoder_context) {
    sizes.encoder_context = require_within("--encoder-context", *asked.encoder_context,
                                           sizes.encoder_context, kMostContext);
  }
  importing.inputs = typed_inputs(order.source.files);
  report.programs = model.compile(sizes, importing, [&](const compiler::Graph& graph) {
    for (const std::string& name : graph.bound_inputs) {
      order.source.files.erase(name);
    }
    Program program = compiler::compile(graph, report.target.target, compiling);
    program.notes.precision = precision_of(given);
    return program;
  });
  report.compile_s = progress.elapsed_s();
  return order;
}

GenerationOrder load_programs(const SessionOptions& given, const GenerateOptions& asked,
                              GenerationReport& report) {
  report.programs = load_decoder(report.path);
  const std::string fixed = asked.context           ? "--context"
                            : asked.chunk           ? "--chunk"
                            : asked.encoder_context ? "--encoder-context"
                                                    : given_compiler_option(given);
  if (!fixed.empty()) {
    throw InputError(
        fmt::format("'{}' is already compiled; give {} together with --save", report.path, fixed));
  }
  return generation_order(report.programs.interface, given, asked);
}

void add_generation_notes(const GenerationRequest& request, GenerationReport& report) {
  if (!request.rules.ignored.empty()) {
    report.notes.push_back(fmt::format("decoding is greedy, and does not apply the model's {}",
                                       join(request.rules.ignored)));
  }
  const bool is_end_forced =
      !request.rules.forced_last.empty() && report.generation.steps == request.most_tokens;
  if (!request.rules.ends.empty() && request.forced.empty() && !report.generation.tokens.empty() &&
      (!report.generation.has_stopped || is_end_forced)) {
    report.notes.push_back(fmt::format(
        "the model had not ended after {} tokens; raise --max-tokens", request.most_tokens));
  }
  if (std::ranges::any_of(report.programs.all(), &Program::lacks_constants)) {
    report.notes.emplace_back("weights are absent, so the programs run in timing mode only");
  }
  if (report.generation.used_stand_in) {
    report.notes.emplace_back(
        "timing mode fetched row 0 wherever data chooses a row or an expert; full mode may differ");
  }
}

void add_generation_warnings(const SessionOptions& given, GenerationReport& report) {
  const Generation& generation = report.generation;
  if (generation.overflow) {
    report.warnings.push_back(*generation.overflow);
  }
  for (const Program* program : report.programs.all()) {
    const auto warning = compiler::range_warning(program->notes.range_loss);
    if (warning && report.warnings.empty() && report.mode != hw::Mode::timing) {
      report.warnings.push_back(*warning);
    }
  }
  if (!generation.logits_are_finite) {
    report.warnings.push_back(
        fmt::format("some logits are infinite or NaN{}",
                    generation.overflow ? "" : overflow_advice(report.programs.decode.notes)));
  }
  for (const std::string& warning : report.warnings) {
    if (given.on_log) {
      given.on_log(fmt::format("warning: {}\n", warning));
    }
  }
}

}  // namespace

FinishedGeneration generate_tokens(const std::string& path, const SessionOptions& given,
                                   const GenerateOptions& asked) {
  const RunOptions options = simulation_options(given);
  if (options.mode == hw::Mode::timing && asked.logits) {
    throw InputError("--logits needs values, and timing mode computes none; use --mode full");
  }
  Recording recording(given, options.mode);
  GenerationReport report{.path = path,
                          .options = reported_options(given),
                          .target = target_of(given),
                          .mode = options.mode,
                          .seed = seed_of(given)};
  const Target& target = report.target.target;
  GenerationOrder order = has_saved_decoder(path) ? load_programs(given, asked, report)
                                                  : compile_programs(given, asked, report);
  GenerationRequest& request = order.request;
  if (asked.save) {
    save_decoder(report.programs, *asked.save);
  }
  if (asked.prompt_length) {
    fill_at_random(order, report);
  }
  report.prompt = request.prompt;
  report.encoder_prompt = order.source.tokens;
  if (report.programs.encoder) {
    request.encoder_inputs =
        encoder_inputs(report.programs, order.source, report.seed, report.notes);
  }

  int64_t vtcm_bytes = 0;
  for (const Program* program : report.programs.all()) {
    vtcm_bytes = std::max(vtcm_bytes, program->memory.peak_vtcm_bytes);
  }
  request.recorder = recording.start(target, vtcm_bytes);
  recording.record(
      [&] { report.generation = generate(report.programs, target, request, options); });
  if (report.is_timed()) {
    add_estimates(report.programs, target, compiler::Corrections(target), report.generation);
    report.streaming_bytes_per_s = measure_streaming_bytes_per_s(target);
  }
  add_generation_notes(request, report);
  add_generation_warnings(given, report);
  if (request.keeps_logits) {
    write_file(*asked.logits,
               serialise_npy(compiler::constant_from_reals(
                   DataType::f32, {report.generation.steps, report.programs.vocabulary()},
                   report.generation.logits)));
  }
  return {std::move(report), recording.take_timeline()};
}

}  // namespace vnpu::testbench
