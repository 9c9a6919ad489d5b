#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "testbench/generation/generation_report.hpp"
#include "testbench/session/options.hpp"
#include "testbench/tensor_io/tensor_files.hpp"
#include "testbench/timeline/timeline.hpp"

// What `vnpu generate` does.
namespace vnpu::testbench {

/// The options of `vnpu generate` that SessionOptions lacks.
struct GenerateOptions {
  Tokens prompt;  // the encoder's, if there is one that takes tokens
  std::optional<int64_t> prompt_length;
  std::optional<int64_t> max_tokens;
  Tokens stop;
  Tokens force;
  std::optional<int64_t> context;
  std::optional<int64_t> chunk;
  std::optional<std::string> save;
  std::optional<std::string> logits;
  Tokens decoder_prompt;
  std::optional<int64_t> encoder_context;
  bool ignore_config = false;
  InputFiles inputs;  // the encoder's, beside those of SessionOptions::input
};

struct FinishedGeneration {
  GenerationReport report;
  std::optional<Timeline> timeline;
};

/// `path` is an ONNX decoder, the folder of an Optimum export, or a folder that `save` wrote.
FinishedGeneration generate_tokens(const std::string& path, const SessionOptions& given,
                                   const GenerateOptions& asked);

}  // namespace vnpu::testbench
