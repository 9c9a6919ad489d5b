#include "testbench/generation/decoder_programs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <span>

#include "compiler/frontend/decoder/decoder.hpp"
#include "spec/program/program_file.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::array kKindsInOrder{ProgramKind::encode, ProgramKind::cross, ProgramKind::prefill,
                                   ProgramKind::decode};
constexpr const char* kManifestFile = "/generation.json";
constexpr int kManifestVersion = 1;

std::string program_path(const std::string& directory, ProgramKind kind) {
  return fmt::format("{}/{}.vnpu", directory, name_of(kind));
}

template <typename Programs>
auto& select_program(Programs& programs, ProgramKind kind) {
  switch (kind) {
    case ProgramKind::prefill:
      return programs.prefill.value();
    case ProgramKind::encode:
      return programs.encoder.value().encode;
    case ProgramKind::cross:
      return programs.encoder.value().cross;
    default:
      return programs.decode;
  }
}

bool has_output(const Program& program, const TensorInfo& tensor) {
  return std::ranges::count(program.outputs, tensor) > 0;
}

bool is_decoder_program(const Program& program, std::size_t resident) {
  const std::span inputs = std::span(program.inputs).first(program.inputs.size() - resident);
  if (program.cache.tensors == 0 || std::ssize(program.outputs) != program.cache.tensors + 1 ||
      inputs.size() <= compiler::decoder_position || inputs.size() > compiler::decoder_row + 1) {
    return false;
  }
  const auto is_scalar = [](const TensorInfo& input) {
    return input.type == DataType::i32 && input.shape.empty();
  };
  const TensorInfo& logits = program.outputs[0];
  return inputs[0].type == DataType::i32 && inputs[0].shape.size() == 2 &&
         inputs[0].shape[0] == 1 && inputs[0].shape[1] > 0 &&
         std::all_of(inputs.begin() + 1, inputs.end(), is_scalar) && is_float(logits.type) &&
         !logits.shape.empty() && logits.shape.back() > 0 &&
         bytes_of(logits) == logits.shape.back() * size_of(logits.type);
}

void remove_earlier(const std::string& path) {
  if (std::error_code error; !std::filesystem::remove(path, error) && error) {
    throw InputError(fmt::format("cannot remove the earlier '{}': {}", path, error.message()));
  }
}

std::vector<std::string> model_hashes(const DecoderPrograms& programs) {
  std::vector<std::string> hashes;
  for (const Program* program : programs.all()) {
    hashes.push_back(program->notes.model_hash);
  }
  return hashes;
}

std::string manifest_of(const DecoderPrograms& programs) {
  nlohmann::json manifest = {{"version", kManifestVersion},
                             {"model_hashes", model_hashes(programs)},
                             {"settings", programs.interface.settings}};
  if (programs.encoder) {
    manifest["encoder"] = {{"token_input", programs.interface.source_input},
                           {"vocabulary", programs.encoder->vocabulary}};
  }
  return manifest.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

/// Returns the hashes of the models that the programs must come from.
std::vector<std::string> read_manifest(const std::string& path, DecoderPrograms& programs) try {
  const nlohmann::json manifest = nlohmann::json::parse(read_text_file(path));
  if (const int version = manifest.at("version"); version != kManifestVersion) {
    throw InputError(fmt::format("'{}' has version {}, but this vnpu reads version {}", path,
                                 version, kManifestVersion));
  }
  programs.interface.settings = manifest.at("settings");
  if (manifest.contains("encoder")) {
    programs.interface.has_encoder = true;
    programs.interface.source_input = manifest["encoder"].at("token_input");
    programs.encoder.emplace().vocabulary = manifest["encoder"].at("vocabulary");
  }
  return manifest.at("model_hashes");
} catch (const nlohmann::json::exception& error) {
  throw InputError(fmt::format("'{}' is not from `vnpu generate --save`: {}", path, error.what()));
}

}  // namespace

const char* name_of(ProgramKind kind) {
  constexpr std::array kNames{"decode", "prefill", "encoder", "cross_attention"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<ProgramKind> DecoderPrograms::kinds() const {
  std::vector<ProgramKind> present;
  std::ranges::copy_if(kKindsInOrder, std::back_inserter(present), [&](ProgramKind kind) {
    return kind == ProgramKind::decode ||
           (kind == ProgramKind::prefill ? prefill.has_value() : encoder.has_value());
  });
  return present;
}

std::vector<const Program*> DecoderPrograms::all() const {
  std::vector<const Program*> present;
  for (const ProgramKind kind : kinds()) {
    present.push_back(&program(kind));
  }
  return present;
}

const Program& DecoderPrograms::program(ProgramKind kind) const {
  return select_program(*this, kind);
}

Program& DecoderPrograms::program(ProgramKind kind) { return select_program(*this, kind); }

std::size_t DecoderPrograms::resident_inputs(ProgramKind kind) const {
  if (!encoder || kind == ProgramKind::encode) {
    return 0;
  }
  const std::vector<TensorInfo>& inputs = program(kind).inputs;
  return std::find_if_not(
             inputs.rbegin(), inputs.rend(),
             [&](const TensorInfo& input) {
               return has_output(encoder->encode, input) ||
                      (kind != ProgramKind::cross && has_output(encoder->cross, input));
             }) -
         inputs.rbegin();
}

bool DecoderPrograms::fit_together() const {
  const auto is_decoder = [&](ProgramKind kind) {
    return is_decoder_program(program(kind), resident_inputs(kind));
  };
  if (!is_decoder(ProgramKind::decode) || decode.inputs[0].shape[1] != 1 ||
      (encoder && resident_inputs(ProgramKind::cross) != encoder->cross.inputs.size())) {
    return false;
  }
  return !prefill || (is_decoder(ProgramKind::prefill) && prefill->outputs == decode.outputs &&
                      prefill->notes.model_hash == decode.notes.model_hash &&
                      prefill->cache.most_length + chunk() == context());
}

bool DecoderPrograms::masks_padding() const {
  return std::ranges::count(decode.inputs, compiler::kEncoderMask, &TensorInfo::name) > 0;
}

void save_decoder(const DecoderPrograms& programs, const std::string& directory) {
  make_directories(directory);
  const std::vector<ProgramKind> kinds = programs.kinds();
  for (const ProgramKind kind : kKindsInOrder) {
    if (std::ranges::count(kinds, kind) > 0) {
      write_file(program_path(directory, kind), serialise(programs.program(kind)));
    } else {
      remove_earlier(program_path(directory, kind));
    }
  }
  if (programs.encoder || !programs.interface.settings.empty()) {
    write_file(directory + kManifestFile, manifest_of(programs));
  } else {
    remove_earlier(directory + kManifestFile);
  }
}

bool has_saved_decoder(const std::string& directory) {
  return file_exists(program_path(directory, ProgramKind::decode));
}

DecoderPrograms load_decoder(const std::string& directory) {
  DecoderPrograms programs;
  std::optional<std::vector<std::string>> hashes;
  if (file_exists(directory + kManifestFile)) {
    hashes = read_manifest(directory + kManifestFile, programs);
  }
  if (file_exists(program_path(directory, ProgramKind::prefill))) {
    programs.prefill.emplace();
  }
  for (const ProgramKind kind : programs.kinds()) {
    const std::string path = program_path(directory, kind);
    programs.program(kind) = parse_program(read_file(path), path);
  }
  if (programs.decode.cache.tensors == 0) {
    throw InputError(fmt::format("'{}' is not a program from `vnpu generate --save`",
                                 program_path(directory, ProgramKind::decode)));
  }
  if (!programs.fit_together() || (hashes && *hashes != model_hashes(programs))) {
    throw InputError(
        fmt::format("the programs in '{}' do not belong together; save them again", directory));
  }
  return programs;
}

}  // namespace vnpu::testbench
