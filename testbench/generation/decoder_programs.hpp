#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "spec/program/program.hpp"

// The compiled programs of a language model, and the folder that stores them.

namespace vnpu::testbench {

/// What a caller must know of a model to ask anything of it.
struct LanguageInterface {
  bool has_encoder = false;
  std::string source_input;  // the encoder's input of tokens; empty if it takes none
  std::string settings;      // from read_generation_settings; empty if there are none
};

/// Each runs once, before the decoder, and its outputs stay in device memory.
struct EncoderPrograms {
  Program encode;
  Program cross;                // from the encoder's states to the cross-attention cache
  std::int64_t vocabulary = 0;  // of the encoder's tokens; 0 if unknown
};

enum class ProgramKind : std::uint8_t { decode, prefill, encode, cross };

/// The programs are compiled from the graphs of compiler/frontend/decoder.
struct DecoderPrograms {
  Program decode;                  // takes one token
  std::optional<Program> prefill;  // takes a chunk of them, and shares the cache
  std::optional<EncoderPrograms> encoder;
  LanguageInterface interface;

  [[nodiscard]] std::int64_t context() const { return decode.cache.most_length + 1; }
  [[nodiscard]] std::int64_t vocabulary() const { return decode.outputs[0].shape.back(); }
  [[nodiscard]] std::int64_t chunk() const { return prefill ? prefill->inputs[0].shape[1] : 1; }
  [[nodiscard]] std::span<const TensorInfo> cross_cache() const {
    return encoder ? std::span(encoder->cross.outputs) : std::span<const TensorInfo>();
  }

  /// Those that exist, in the order in which they run.
  [[nodiscard]] std::vector<ProgramKind> kinds() const;
  [[nodiscard]] std::vector<const Program*> all() const;
  [[nodiscard]] const Program& program(ProgramKind kind) const;
  [[nodiscard]] Program& program(ProgramKind kind);

  /// How many of a program's last inputs are outputs of the encoder's programs.
  [[nodiscard]] std::size_t resident_inputs(ProgramKind kind) const;
  /// Whether the programs agree on the tensors that they share.
  [[nodiscard]] bool fit_together() const;
  /// Whether the encoder's tokens may be fewer than its input holds.
  [[nodiscard]] bool masks_padding() const;
};

/// "decode", "prefill", "encoder" or "cross_attention", as in reports and the names of files.
const char* name_of(ProgramKind kind);

/// Writes a .vnpu file for each program and, for a model with an encoder or settings,
/// generation.json.
void save_decoder(const DecoderPrograms& programs, const std::string& directory);
bool has_saved_decoder(const std::string& directory);
/// Throws InputError unless the files are programs of one model.
DecoderPrograms load_decoder(const std::string& directory);

}  // namespace vnpu::testbench
