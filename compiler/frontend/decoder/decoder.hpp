#pragma once

#include "compiler/frontend/decoder/encoder.hpp"
#include "compiler/frontend/onnx/parsed_model.hpp"

// Imports a language model's decoder. The ONNX model takes its past keys and values as inputs that
// grow. It becomes a graph of fixed shapes that appends to a cache, and works for every length.

namespace vnpu::compiler {

/// The first inputs of such a graph, all i32. After an encoder, the resident inputs follow: the
/// encoder's mask, if it is read, and the cross-attention cache. The outputs are the logits of one
/// token, then the cache.
enum DecoderInput : std::uint8_t {
  decoder_tokens,    // [1, tokens]
  decoder_position,  // the first token's position, which is the job's length
  decoder_row,       // the token to compute logits for; the last if this input is absent
};

/// The context must exceed the tokens of one job by at least this many.
inline constexpr std::int64_t kLeastPastTokens = 3;

/// The kind of the Pattern that marks each cross-attention.
inline constexpr const char* kCrossCachePattern = "cross-attention cache";

/// What the decoder of an encoder-decoder model reads beside its own tokens.
struct EncoderSide {
  EncoderResults results;
  Graph projections;  // from import_projections; empty if the decoder does not need them
};

/// Throws InputError unless the model has inputs for past keys and values.
void require_past_inputs(const ParsedModel& model);

/// Whether one file has both the first step and the later ones, as the branches of an If.
bool is_merged(const ParsedModel& model);

bool reads_encoder(const ParsedModel& model);

/// Whether the decoder takes the cross-attention's keys and values from an earlier step.
bool needs_projections(const ParsedModel& model);

/// Whether the model's inputs indicate that it accepts several new tokens together with a past.
bool takes_several_tokens(const ParsedModel& model);

/// The part of a decoder without a past, or of a merged one, that follows from the encoder's states
/// alone. It is not optimised.
Graph import_projections(const ParsedModel& first_step, const ImportOptions& options,
                         const EncoderResults& encoder);

/// The optimised graph from the encoder's states to the cross-attention cache.
Graph import_cross_cache(const ParsedModel& model, const ImportOptions& options,
                         const EncoderSide& side);

/// The optimised graph for jobs of `tokens` tokens, with a cache of `context` tokens. `side` is
/// null for a model that is a decoder alone. If the model is not a supported decoder, throws an
/// InputError that says why.
Graph import_decoder(const ParsedModel& model, const ImportOptions& options, std::int64_t tokens,
                     std::int64_t context, const EncoderSide* side);

}  // namespace vnpu::compiler
