#pragma once

#include <optional>
#include <string>

#include "compiler/frontend/onnx/parsed_model.hpp"

// Imports the encoder of an encoder-decoder model.

namespace vnpu::compiler {

/// The names of an encoder's results, in its own program and in those that read them.
inline constexpr const char* kEncoderStates = "encoder_hidden_states";
inline constexpr const char* kEncoderMask = "encoder_attention_mask";

/// What an encoder leaves for the decoder.
struct EncoderResults {
  Tensor states;               // [1, positions, channels]
  std::optional<Tensor> mask;  // [1, positions]: 1 for a token, 0 for padding
};

struct ImportedEncoder {
  /// Optimised. If the encoder takes tokens, its inputs are those and then any mask. Its outputs
  /// are `results`.
  Graph graph;
  EncoderResults results;
  std::int64_t vocabulary = 0;  // 0 if it takes no tokens, or has no table of them
};

/// The name of the input that takes token IDs. It is empty for an encoder of speech or images.
std::string encoder_token_input(const ParsedModel& model);

/// `tokens` is the length of an input of tokens. Other inputs take their shapes from `options`.
/// Throws InputError.
ImportedEncoder import_encoder(const ParsedModel& model, const ImportOptions& options,
                               std::int64_t tokens);

}  // namespace vnpu::compiler
