#include "testbench/generation/model_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>
#include <vector>

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::string_view kMergedStem = "decoder_model_merged";
constexpr std::string_view kLaterStepsStem = "decoder_with_past_model";
/// The best first. The last seldom has a past, and is then refused for that.
constexpr std::array<std::string_view, 4> kDecoderStems{kMergedStem, kLaterStepsStem, "model",
                                                        "decoder_model"};

/// Those of `folder` and of its onnx/, each in the order of their names.
std::vector<std::filesystem::path> onnx_files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::path& place : {folder, folder / "onnx"}) {
    const std::ptrdiff_t earlier = std::ssize(files);
    std::error_code error;
    for (std::filesystem::directory_iterator entry(place, error), end; entry != end;
         entry.increment(error)) {
      if (entry->path().extension() == ".onnx") {
        files.push_back(entry->path());
      }
    }
    std::sort(files.begin() + earlier, files.end());
  }
  return files;
}

std::string decoder_in(const std::string& folder) {
  const std::vector<std::filesystem::path> files = onnx_files_in(folder);
  for (const std::string_view stem : kDecoderStems) {
    std::vector<std::string> variants;  // such as model_quantized.onnx
    for (const std::filesystem::path& file : files) {
      if (file.stem() == stem) {
        return file;
      }
      if (file.stem().string().starts_with(stem)) {
        variants.push_back(file);
      }
    }
    const bool has_plain_later = std::ranges::any_of(files, [](const std::filesystem::path& file) {
      return file.stem() == kLaterStepsStem || file.stem() == "model";
    });
    if (variants.size() == 1 && !has_plain_later) {
      return variants[0];
    }
    if (variants.size() > 1 && !has_plain_later) {
      throw InputError(fmt::format("folder '{}' has several decoders; name one of them: {}", folder,
                                   join(variants)));
    }
  }
  throw InputError(fmt::format(
      "folder '{}' has no decoder_model_merged.onnx, decoder_with_past_model.onnx or model.onnx, "
      "and no decode.vnpu from --save; export the model with `optimum-cli export onnx`, or name "
      "its ONNX file",
      folder));
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

}  // namespace

ModelFiles::ModelFiles(const std::string& path)
    : is_from_folder_(is_folder(path)), decoder_(is_from_folder_ ? decoder_in(path) : path) {}

bool ModelFiles::is_for_later_steps() const {
  return std::filesystem::path(decoder_).filename().string().starts_with(kLaterStepsStem);
}

// A variant such as decoder_model_merged_fp16.onnx goes with its like, or else with the plain file.
std::string ModelFiles::beside_decoder(const std::string& stem) const {
  const std::filesystem::path decoder(decoder_);
  const std::string name = decoder.filename();
  for (const std::string_view own : {kMergedStem, kLaterStepsStem}) {
    if (name.starts_with(own)) {
      if (std::string like = decoder.parent_path() / (stem + name.substr(own.size()));
          file_exists(like)) {
        return like;
      }
    }
  }
  std::string plain = decoder.parent_path() / (stem + ".onnx");
  if (!file_exists(plain)) {
    throw InputError(fmt::format("'{}' is part of an encoder-decoder model, whose '{}' is missing",
                                 decoder_, plain));
  }
  return plain;
}

std::string ModelFiles::find_settings(const std::string& name) const {
  std::error_code ignored;
  const std::filesystem::path folder =
      std::filesystem::absolute(decoder_, ignored).lexically_normal().parent_path();
  if (file_exists(folder / name)) {
    return folder / name;
  }
  const std::string above = folder.parent_path() / name;
  return folder.filename() == "onnx" && file_exists(above) ? above : "";
}

}  // namespace vnpu::testbench
