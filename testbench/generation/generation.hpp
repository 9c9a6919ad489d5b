#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/analysis/verifier/findings.hpp"
#include "compiler/cost/estimator/estimator.hpp"
#include "testbench/diagnosis/bottlenecks.hpp"
#include "testbench/generation/decoder_programs.hpp"
#include "testbench/generation/token_rules.hpp"
#include "testbench/generation/traffic_meter.hpp"
#include "testbench/harness/harness.hpp"
#include "testbench/timeline/recorder.hpp"

// Runs a language model as an application would: any encoder, the prompt in chunks, and then token
// by token.

namespace vnpu::testbench {

struct GenerationRequest {
  std::vector<Bytes> encoder_inputs;
  Tokens prompt;  // the decoder's
  std::int64_t most_tokens = 1;
  Tokens forced;  // fed back in place of the model's first choices
  Tokens stops;   // if there are none, the rules' end tokens
  TokenRules rules;
  bool keeps_logits = false;
  bool checks_hazards = false;
  TimelineRecorder* recorder = nullptr;
};

struct JobRecord {
  ProgramKind kind = ProgramKind::decode;
  std::int64_t length = 0;  // tokens in the cache before the job
  std::int64_t tokens = 1;  // tokens that the job added
  std::int64_t cycles = 0;
  std::int64_t cross_attention_cycles = 0;  // of the layers that attend to the encoder
  JobTraffic traffic;
  double host_seconds = 0;
  std::optional<compiler::CycleRange> estimate;
};

struct Generation {
  Tokens tokens;              // the likeliest at each step; none in timing mode
  std::int64_t steps = 0;     // the number of tokens generated, even in timing mode
  std::vector<float> logits;  // of each step, if they are kept
  /// None, or the encoder's and then the cross-attention cache's.
  std::vector<JobRecord> encoder_jobs;
  std::vector<JobRecord> prompt_jobs;  // the last gives the first token
  std::vector<JobRecord> token_jobs;   // one for each later token
  /// The first and the last of `token_jobs`, then single tokens at some longer lengths, up to the
  /// context.
  std::vector<JobRecord> by_length;
  std::optional<compiler::Findings> hazards;  // of the first job that has any
  /// Of the first of `prompt_jobs` and of the first job for a later token, if the run is timed.
  std::optional<Diagnosis> prompt_diagnosis;
  std::optional<Diagnosis> token_diagnosis;
  std::vector<Diagnosis> encoder_diagnoses;  // of `encoder_jobs`, likewise
  std::optional<std::string> overflow;       // which tensor overflowed first, and what to pass
  bool has_stopped = false;                  // at a token, rather than at their number
  bool logits_are_finite = true;
  bool used_stand_in = false;
};

/// Throws InputError if the request needs a longer context.
void require_context(const GenerationRequest& request, std::int64_t context);

/// Throws InputError for a token outside the vocabulary or a request longer than the context. It
/// also throws whatever run_program throws.
Generation generate(const DecoderPrograms& programs, const Target& target,
                    const GenerationRequest& request, RunOptions options);

/// Estimates the encoder's and the prompt's jobs, and those of `by_length`. This changes the
/// programs' `assumed_length`.
void add_estimates(DecoderPrograms& programs, const Target& target,
                   const compiler::Corrections& corrections, Generation& generation);

}  // namespace vnpu::testbench
