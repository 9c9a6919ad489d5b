#include "testbench/generation/language_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "compiler/frontend/decoder/decoder.hpp"
#include "compiler/ir/graph/model_names.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "testbench/generation/token_rules.hpp"

namespace vnpu::testbench {
namespace {

bool has_symbol(const compiler::ParsedModel& model, const std::string& symbol) {
  return std::ranges::any_of(model.inputs(), [&](const compiler::DeclaredInput& input) {
    return std::ranges::count(input.symbols, symbol) > 0;
  });
}

/// Without the dimensions for which `is_foreign` holds.
template <typename Predicate>
compiler::ImportOptions without_dimensions(compiler::ImportOptions options, Predicate is_foreign) {
  std::erase_if(options.dimensions, [&](const auto& entry) { return is_foreign(entry.first); });
  return options;
}

/// A pattern of --keep-wide need match in only one of the graphs.
void require_wide_matches(const compiler::KeepWide& keep_wide, const compiler::ModelNames& names) {
  const compiler::Graph all{.model_names = std::make_shared<const compiler::ModelNames>(names)};
  compiler::find_choices(keep_wide, all);
}

}  // namespace

LanguageModel::LanguageModel(const std::string& path, bool allow_absent_data)
    : files_(path), allow_absent_data_(allow_absent_data), decoder_(parse(files_.decoder())) {
  with_context(files_.decoder(), [&] { compiler::require_past_inputs(*decoder_); });
  if (compiler::reads_encoder(*decoder_)) {
    encoder_ = parse(files_.encoder());
    interface_ = {.has_encoder = true, .source_input = compiler::encoder_token_input(*encoder_)};
  }
  const std::string config = files_.find_settings("config.json");
  const std::string generation_config = files_.find_settings("generation_config.json");
  if ((encoder_ || files_.is_from_folder()) && !(config.empty() && generation_config.empty())) {
    interface_.settings = read_generation_settings(config, generation_config);
  }
}

LanguageModel::~LanguageModel() = default;

std::unique_ptr<compiler::ParsedModel> LanguageModel::parse(const std::string& path) const {
  compiler::Bytes file = read_file(path);
  return with_context(path, [&] {
    return std::make_unique<compiler::ParsedModel>(std::move(file), path, allow_absent_data_);
  });
}

bool LanguageModel::takes_several_tokens() const {
  return !encoder_ && !files_.is_for_later_steps() &&
         with_context(files_.decoder(), [&] { return compiler::takes_several_tokens(*decoder_); });
}

void LanguageModel::add_projections(const compiler::ImportOptions& options,
                                    compiler::EncoderSide& side) const {
  const bool is_merged = compiler::is_merged(*decoder_);
  const std::string path = is_merged ? files_.decoder() : files_.first_step();
  const std::unique_ptr<compiler::ParsedModel> separate = is_merged ? nullptr : parse(path);
  const compiler::ParsedModel& model = is_merged ? *decoder_ : *separate;
  const compiler::ImportOptions own = without_dimensions(
      options, [&](const std::string& symbol) { return !has_symbol(model, symbol); });
  side.projections =
      with_context(path, [&] { return compiler::import_projections(model, own, side.results); });
}

DecoderPrograms LanguageModel::compile(const ProgramSizes& sizes, compiler::ImportOptions options,
                                       const Compile& compile_one) const {
  const compiler::KeepWide keep_wide = options.keep_wide;
  options.keep_wide.must_match = false;
  compiler::ModelNames names;
  const auto compile_graph = [&](const compiler::Graph& graph) {
    names.makers.insert(graph.model_names->makers.begin(), graph.model_names->makers.end());
    names.results.insert(graph.model_names->results.begin(), graph.model_names->results.end());
    return compile_one(graph);
  };
  DecoderPrograms programs{.interface = interface_};
  compiler::ImportOptions decoding = options;
  std::optional<compiler::EncoderSide> side;
  if (encoder_) {
    // The user's inputs and shapes are the encoder's. So is a dimension that both models name.
    const auto is_encoders = [&](const std::string& symbol) {
      return has_symbol(*encoder_, symbol) || !has_symbol(*decoder_, symbol);
    };
    decoding = without_dimensions(options, is_encoders);
    decoding.shapes.clear();
    decoding.inputs.clear();
    with_context(files_.encoder(), [&] {
      const compiler::ImportedEncoder imported = compiler::import_encoder(
          *encoder_, without_dimensions(options, std::not_fn(is_encoders)), sizes.encoder_context);
      side = {imported.results};
      programs.encoder = {.encode = compile_graph(imported.graph),
                          .vocabulary = imported.vocabulary};
    });
    if (compiler::needs_projections(*decoder_)) {
      add_projections(decoding, *side);
    }
  }
  with_context(files_.decoder(), [&] {
    const auto compile_for = [&](std::int64_t tokens) {
      return compile_graph(compiler::import_decoder(*decoder_, decoding, tokens, sizes.context,
                                                    side ? &*side : nullptr));
    };
    programs.decode = compile_for(1);
    if (sizes.chunk > 1) {
      programs.prefill =
          with_context(fmt::format("in chunks of {} tokens, which --chunk 1 avoids", sizes.chunk),
                       [&] { return compile_for(sizes.chunk); });
    }
    if (side) {
      programs.encoder->cross =
          compile_graph(compiler::import_cross_cache(*decoder_, decoding, *side));
    }
    if (!programs.fit_together()) {
      throw InputError("what its steps take from the encoder changes with their length");
    }
  });
  require_wide_matches(keep_wide, names);
  return programs;
}

}  // namespace vnpu::testbench
