#pragma once

#include <string_view>

#include "compiler/frontend/decoder/encoder.hpp"
#include "compiler/frontend/onnx/parsed_model.hpp"

// Recognises a language model's inputs by their names, and supplies values for them.

namespace vnpu::compiler {

enum class InputRole : std::uint8_t {
  tokens,
  past,        // the keys or values of earlier tokens
  cross_past,  // those of the encoder's positions
  encoder_states,
  encoder_mask,
  mask,
  other
};

InputRole role_of(const Tensor& input);
bool has_input(const ParsedModel& model, InputRole role);

/// The input that takes the token IDs.
DeclaredInput token_input(const ParsedModel& model);

/// The output of that name, or else the first.
TensorId output_named(const Graph& graph, std::string_view name);

struct DecoderStep {
  std::int64_t tokens = 1;
  std::int64_t past = 0;  // 0 selects a merged model's branch without a past
  const EncoderResults* encoder = nullptr;
};

/// A decoder's graph for one sequence. Its first input takes the tokens. The others take the past
/// keys and values, and what comes from the encoder. All other inputs become constants.
Graph translate_step(const ParsedModel& model, const ImportOptions& options,
                     const DecoderStep& step);

/// The graph of an encoder of tokens. Its inputs are the tokens, and then any mask.
Graph translate_source(const ParsedModel& model, const ImportOptions& options, std::int64_t tokens);

}  // namespace vnpu::compiler
