#pragma once

#include <functional>
#include <memory>
#include <string>

#include "compiler/frontend/onnx/import.hpp"
#include "testbench/generation/decoder_programs.hpp"
#include "testbench/generation/model_files.hpp"

// Reads the ONNX files of a language model, and compiles them into its programs.

namespace vnpu::compiler {
class ParsedModel;
struct EncoderSide;
}  // namespace vnpu::compiler

namespace vnpu::testbench {

/// In tokens.
struct ProgramSizes {
  std::int64_t context = 0;
  std::int64_t chunk = 1;
  std::int64_t encoder_context = 0;  // of an encoder that takes tokens
};

/// Errors are InputErrors that name the file.
class LanguageModel {
 public:
  using Compile = std::function<Program(const compiler::Graph&)>;

  /// `path` is as for ModelFiles. A decoder alone has settings only if `path` is its folder.
  LanguageModel(const std::string& path, bool allow_absent_data);
  ~LanguageModel();
  LanguageModel(const LanguageModel&) = delete;
  LanguageModel& operator=(const LanguageModel&) = delete;

  [[nodiscard]] const LanguageInterface& interface() const { return interface_; }
  /// Whether the decoder is known to take a chunk of tokens after a past.
  [[nodiscard]] bool takes_several_tokens() const;

  [[nodiscard]] DecoderPrograms compile(const ProgramSizes& sizes, compiler::ImportOptions options,
                                        const Compile& compile_one) const;

 private:
  [[nodiscard]] std::unique_ptr<compiler::ParsedModel> parse(const std::string& path) const;
  void add_projections(const compiler::ImportOptions& options, compiler::EncoderSide& side) const;

  ModelFiles files_;
  bool allow_absent_data_;
  std::unique_ptr<compiler::ParsedModel> decoder_;
  std::unique_ptr<compiler::ParsedModel> encoder_;  // may be null
  LanguageInterface interface_;
};

}  // namespace vnpu::testbench
