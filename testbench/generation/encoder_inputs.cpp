#include "testbench/generation/encoder_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/decoder/signature.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/error.hpp"

namespace vnpu::testbench {
namespace {

compiler::Bytes padded_tokens(const DecoderPrograms& programs, Tokens tokens,
                              const TensorInfo& input) {
  const std::int64_t room = compiler::element_count(input.shape);
  if (std::ssize(tokens) > room) {
    throw InputError(fmt::format(
        "the prompt has {} tokens, but the encoder is compiled for {}; raise --encoder-context",
        tokens.size(), room));
  }
  if (std::ssize(tokens) < room && !programs.masks_padding()) {
    throw InputError(fmt::format(
        "the prompt has {} tokens, but the encoder is compiled for {}, and the model has no masks "
        "to hide padding with",
        tokens.size(), room));
  }
  if (programs.encoder->vocabulary > 0) {
    require_vocabulary(tokens, programs.encoder->vocabulary);
  }
  tokens.resize(room);
  return *compiler::constant_from_integers(input.type, input.shape, tokens).data;
}

/// With no tokens, it hides nothing.
compiler::Bytes mask_of(const Tokens& tokens, const TensorInfo& input) {
  std::vector<float> mask(compiler::element_count(input.shape));
  std::fill_n(mask.begin(), tokens.empty() ? mask.size() : std::min(tokens.size(), mask.size()), 1);
  return *compiler::constant_from_reals(input.type, input.shape, mask).data;
}

}  // namespace

Tokens tokens_of(const InputFile& file) {
  const compiler::Tensor& array = file.tensor;
  if (file.is_raw || is_float(array.type) || compiler::element_count(array.shape) == 0 ||
      std::ranges::count_if(array.shape, [](std::int64_t extent) { return extent > 1; }) > 1) {
    throw InputError(fmt::format("'{}' is {}, not one sequence of integers", file.path,
                                 file.is_raw ? "raw bytes"
                                             : fmt::format("{} {}", name_of(array.type),
                                                           compiler::format_shape(array.shape))));
  }
  return compiler::integers_of(array);
}

std::vector<compiler::Bytes> encoder_inputs(const DecoderPrograms& programs,
                                            const EncoderSource& source, std::int64_t seed,
                                            std::vector<std::string>& notes) {
  const std::vector<TensorInfo>& inputs = programs.encoder->encode.inputs;
  require_known_inputs(source.files, tensor_names(inputs));
  std::vector<compiler::Bytes> values;
  for (const TensorInfo& input : inputs) {
    if (input.name == programs.interface.source_input) {
      values.push_back(padded_tokens(programs, source.tokens, input));
    } else if (const auto file = source.files.find(input.name); file != source.files.end()) {
      values.push_back(input_from_file(file->second, input));
    } else if (compiler::role_of({input.name, input.type, input.shape}) ==
               compiler::InputRole::mask) {
      values.push_back(mask_of(source.tokens, input));
    } else {
      values.push_back(random_input(input, seed));
      notes.push_back(
          fmt::format("input '{}' was not given, so it is random (seed {})", input.name, seed));
    }
  }
  return values;
}

void require_vocabulary(const Tokens& tokens, std::int64_t vocabulary) {
  for (const std::int64_t token : tokens) {
    if (token < 0 || token >= vocabulary) {
      throw InputError(fmt::format("token {} is outside the model's vocabulary, 0 to {}", token,
                                   vocabulary - 1));
    }
  }
}

}  // namespace vnpu::testbench
