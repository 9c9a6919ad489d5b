#pragma once

#include <string>
#include <vector>

#include "testbench/generation/decoder_programs.hpp"
#include "testbench/generation/token_rules.hpp"
#include "testbench/tensor_io/tensor_files.hpp"

// The values of an encoder's inputs.

namespace vnpu::testbench {

struct EncoderSource {
  Tokens tokens;     // if the encoder takes them
  InputFiles files;  // of its other inputs
};

/// Throws InputError unless the file holds one sequence of integers.
Tokens tokens_of(const InputFile& file);

/// Pads the tokens, and masks the padding. An input that has no file is random, and gets a note.
/// Throws InputError.
std::vector<compiler::Bytes> encoder_inputs(const DecoderPrograms& programs,
                                            const EncoderSource& source, std::int64_t seed,
                                            std::vector<std::string>& notes);

/// Throws InputError for a token outside 0 to `vocabulary` - 1.
void require_vocabulary(const Tokens& tokens, std::int64_t vocabulary);

}  // namespace vnpu::testbench
