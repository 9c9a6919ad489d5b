#include "testbench/generation/generation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/frontend/decoder/decoder.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"
#include "spec/support/progress.hpp"
#include "testbench/generation/encoder_inputs.hpp"
#include "testbench/harness/series.hpp"
#include "testbench/hazards/hazard_detector.hpp"
#include "testbench/report/layer_meter.hpp"
#include "testbench/report/overflow_watcher.hpp"

namespace vnpu::testbench {
namespace {

/// Beyond the generated tokens, one more is timed at each of these parts of the context.
constexpr std::array<std::int64_t, 4> kContextDivisors{8, 4, 2, 1};

void check_request(const DecoderPrograms& programs, const GenerationRequest& request) {
  for (const Tokens* tokens :
       {&request.prompt, &request.forced, &request.stops, &request.rules.forced_last}) {
    require_vocabulary(*tokens, programs.vocabulary());
  }
  for (const auto& [position, tokens] : request.rules.forced) {
    with_context("the model's settings force a token",
                 [&] { require_vocabulary(tokens, programs.vocabulary()); });
  }
  require_context(request, programs.context());
}

Bytes as_i32(const Tokens& values) {
  return *compiler::constant_from_integers(DataType::i32, {}, values).data;
}

/// An attention that is not fused has further layers, named "NAME (step)".
std::int64_t cross_attention_cycles(const ProgramNotes& notes, const Usage& usage) {
  std::int64_t cycles = 0;
  for (std::size_t index = 0; index < notes.layers.size(); ++index) {
    const LayerInfo& layer = notes.layers[index];
    const bool attends = std::ranges::any_of(notes.patterns, [&](const PatternInfo& pattern) {
      return pattern.kind == compiler::kCrossCachePattern &&
             (layer.name.starts_with(pattern.node + " (") ||
              std::ranges::count(layer.onnx_nodes, pattern.node) > 0);
    });
    cycles += attends ? usage.layers[index].cycles : 0;
  }
  return cycles;
}

class Generator {
 public:
  Generator(const DecoderPrograms& programs, const GenerationRequest& request,
            const RunJob& run_job, Generation& result, const Target* timed_target)
      : programs_(programs),
        request_(request),
        run_job_(run_job),
        result_(result),
        timed_target_(timed_target),
        progress_("generating",
                  static_cast<double>(ceil_div(std::ssize(request.prompt), programs.chunk()) +
                                      request.most_tokens - 1 + (programs.encoder ? 2 : 0))),
        history_{request.prompt, std::ssize(request.prompt), request.most_tokens} {}

  void encode() {
    for (const ProgramKind kind : {ProgramKind::encode, ProgramKind::cross}) {
      std::optional<Diagnosis> diagnosis;
      Job job{.reads_outputs = false};
      if (kind == ProgramKind::encode) {
        job.inputs = request_.encoder_inputs;
      }
      run(result_.encoder_jobs.emplace_back(JobRecord{.kind = kind}), job,
          kind == ProgramKind::encode ? "encoder" : "cross-attention", diagnosis);
      if (diagnosis) {
        result_.encoder_diagnoses.push_back(std::move(*diagnosis));
      }
    }
  }

  void feed_prompt() {
    for (std::span<const std::int64_t> rest = request_.prompt; !rest.empty();) {
      const std::int64_t count = next_count(std::ssize(rest));
      result_.prompt_jobs.push_back(feed({rest.begin(), rest.begin() + count}, "prompt"));
      rest = rest.subspan(count);
    }
  }

  void feed_own_tokens() {
    while (true) {
      const std::int64_t chosen = choose();
      const std::int64_t step = result_.steps++;
      const bool is_forced = step < std::ssize(request_.forced);
      const std::int64_t token = is_forced ? request_.forced[step] : chosen;
      const Tokens& stops =
          is_forced || !request_.stops.empty() ? request_.stops : request_.rules.ends;
      result_.has_stopped = !logits_.empty() && std::ranges::count(stops, token) > 0;
      if (result_.steps == request_.most_tokens || result_.has_stopped) {
        return;
      }
      history_.tokens.push_back(token);
      result_.token_jobs.push_back(feed({token}, "tokens"));
    }
  }

  [[nodiscard]] const OverflowWatcher& overflows() const { return overflows_; }

  /// Cycles do not depend on what the cache holds, so it need not be filled first.
  void time_longer_contexts() {
    if (!result_.token_jobs.empty()) {
      result_.by_length.push_back(result_.token_jobs.front());
    }
    if (result_.token_jobs.size() > 1) {
      result_.by_length.push_back(result_.token_jobs.back());
    }
    for (const std::int64_t divisor : kContextDivisors) {
      const std::int64_t length = programs_.context() / divisor - 1;
      if (result_.by_length.empty() ? divisor == 1 || length >= length_ : length > length_) {
        length_ = length;
        result_.by_length.push_back(feed({0}, "longer contexts"));
      }
    }
  }

 private:
  [[nodiscard]] std::size_t own_inputs(ProgramKind kind) const {
    return programs_.program(kind).inputs.size() - programs_.resident_inputs(kind);
  }

  /// A chunk that is not full is padded, which takes room in the cache and a choice of the row.
  [[nodiscard]] std::int64_t next_count(std::int64_t left) const {
    const std::int64_t chunk = programs_.chunk();
    if (length_ + chunk > programs_.context() ||
        (left < chunk && own_inputs(ProgramKind::prefill) <= compiler::decoder_row)) {
      return 1;
    }
    return std::min(left, chunk);
  }

  JobRecord feed(Tokens tokens, const char* phase) {
    JobRecord record{.kind = tokens.size() > 1 ? ProgramKind::prefill : ProgramKind::decode,
                     .length = length_,
                     .tokens = std::ssize(tokens)};
    const Program& program = programs_.program(record.kind);
    tokens.resize(program.inputs[compiler::decoder_tokens].shape[1]);
    std::vector inputs{as_i32(tokens), as_i32({length_}), as_i32({record.tokens - 1})};
    inputs.resize(own_inputs(record.kind));
    const std::vector<Bytes> outputs =
        run(record, {.inputs = inputs, .length = length_}, phase,
            result_.steps == 0 ? result_.prompt_diagnosis : result_.token_diagnosis);
    if (!outputs.empty()) {
      logits_.resize(programs_.vocabulary());
      compiler::load_reals(program.outputs[0].type, outputs[0].data(), logits_);
    }
    length_ += record.tokens;
    return record;
  }

  /// Completes `record`, and gives a timed job a `diagnosis` unless there is one.
  std::vector<Bytes> run(JobRecord& record, Job job, const char* phase,
                         std::optional<Diagnosis>& diagnosis) {
    const Program& program = programs_.program(record.kind);
    const std::vector<ProgramKind> kinds = programs_.kinds();
    job.program = std::ranges::find(kinds, record.kind) - kinds.begin();
    job.resident_inputs = programs_.resident_inputs(record.kind);

    TrafficMeter traffic(program, programs_.cross_cache());
    LayerMeter layers(program.notes);
    HazardDetector detector(program);
    overflows_.follow(program.notes);
    job.observers = {&traffic, &layers, &overflows_};
    if (request_.checks_hazards) {
      job.observers.push_back(&detector);
    }
    std::optional<CauseMeter> causes;
    if (timed_target_ != nullptr && !diagnosis) {
      job.observers.push_back(&causes.emplace(program, *timed_target_));
    }
    if (request_.recorder != nullptr) {
      request_.recorder->watch(program, phase);
      layers.on_charge = std::bind_front(&TimelineRecorder::layer_charged, request_.recorder);
    }
    RunResult finished = run_job_(job);

    if (causes) {
      diagnosis = diagnose(program, *timed_target_, causes->layers());
    }
    if (request_.checks_hazards && (!result_.hazards || result_.hazards->clean())) {
      result_.hazards = detector.findings();
    }
    result_.used_stand_in |= layers.usage().used_stand_in;
    progress_.advance();
    record.cycles = finished.cycles;
    record.cross_attention_cycles = cross_attention_cycles(program.notes, layers.usage());
    record.traffic = traffic.traffic();
    record.host_seconds = finished.host_seconds;
    return std::move(finished.outputs);
  }

  /// Timing mode has no logits, and feeds token 0.
  std::int64_t choose() {
    if (logits_.empty()) {
      return 0;
    }
    result_.logits_are_finite &=
        std::ranges::all_of(logits_, [](float logit) { return std::isfinite(logit); });
    if (request_.keeps_logits) {
      result_.logits.insert(result_.logits.end(), logits_.begin(), logits_.end());
    }
    return result_.tokens.emplace_back(choose_token(request_.rules, logits_, history_));
  }

  const DecoderPrograms& programs_;
  const GenerationRequest& request_;
  const RunJob& run_job_;
  Generation& result_;
  const Target* timed_target_;  // null in functional mode
  Progress progress_;
  TokenHistory history_;
  OverflowWatcher overflows_;
  std::int64_t length_ = 0;
  std::vector<float> logits_;  // of the last job
};

}  // namespace

void require_context(const GenerationRequest& request, std::int64_t context) {
  // The last token is not fed back.
  const std::int64_t needed = std::ssize(request.prompt) + request.most_tokens - 1;
  if (needed > context) {
    throw InputError(fmt::format(
        "a prompt of {} tokens and {} more need a context of {}, but it is {}; raise --context or "
        "lower --max-tokens",
        request.prompt.size(), request.most_tokens, needed, context));
  }
}

Generation generate(const DecoderPrograms& programs, const Target& target,
                    const GenerationRequest& request, RunOptions options) {
  check_request(programs, request);
  if (request.recorder != nullptr) {
    options.observers.push_back(request.recorder);
  }
  Generation result;
  run_series(programs.all(), target, options, [&](const RunJob& run_job) {
    Generator generator(programs, request, run_job, result,
                        options.mode == hw::Mode::functional ? nullptr : &target);
    if (programs.encoder) {
      generator.encode();
    }
    generator.feed_prompt();
    generator.feed_own_tokens();
    result.overflow = generator.overflows().warning();
    if (options.mode != hw::Mode::functional) {
      generator.time_longer_contexts();
    }
  });
  return result;
}

void add_estimates(DecoderPrograms& programs, const Target& target,
                   const compiler::Corrections& corrections, Generation& generation) {
  const Progress progress("estimating");
  for (std::vector<JobRecord>* jobs :
       {&generation.encoder_jobs, &generation.prompt_jobs, &generation.by_length}) {
    for (JobRecord& job : *jobs) {
      Program& program = programs.program(job.kind);
      program.assumed_length = job.length;
      job.estimate = compiler::estimate(program, target, corrections).whole.range;
    }
  }
}

}  // namespace vnpu::testbench
