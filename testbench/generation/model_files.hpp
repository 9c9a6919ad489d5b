#pragma once

#include <string>

// Finds the files of a language model, as Optimum names them.

namespace vnpu::testbench {

class ModelFiles {
 public:
  /// `path` is the decoder with a past, or a folder that has it, perhaps in onnx/. Throws
  /// InputError.
  explicit ModelFiles(const std::string& path);

  [[nodiscard]] const std::string& decoder() const { return decoder_; }
  [[nodiscard]] bool is_from_folder() const { return is_from_folder_; }
  /// Whether the decoder has only the steps after the first, which take one token each.
  [[nodiscard]] bool is_for_later_steps() const;

  /// These throw InputError if the file is missing.
  [[nodiscard]] std::string encoder() const { return beside_decoder("encoder_model"); }
  [[nodiscard]] std::string first_step() const { return beside_decoder("decoder_model"); }

  /// A file such as config.json, beside the decoder or above its folder onnx/. Empty if there is
  /// none.
  [[nodiscard]] std::string find_settings(const std::string& name) const;

 private:
  [[nodiscard]] std::string beside_decoder(const std::string& stem) const;

  bool is_from_folder_;
  std::string decoder_;
};

}  // namespace vnpu::testbench
