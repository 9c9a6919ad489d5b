#include "compiler/frontend/onnx/foreign_formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

using std::string_view_literals::operator""sv;

struct ForeignFormat {
  std::size_t offset;
  std::string_view signature;
  std::string_view word;  // also near the file's start, such as the name of an archive's member
  const char* what;
  const char* advice;
};

constexpr std::string_view kZipSignature = "PK\3\4";
constexpr const char* kTorchAdvice = "load it in PyTorch, and write it with torch.onnx.export";
constexpr const char* kKerasAdvice =
    "load it in Keras, and write it with model.export(PATH, format=\"onnx\") or tf2onnx";

/// The first that matches counts.
constexpr std::array<ForeignFormat, 16> kForeignFormats{{
    {0, "version https://git-lfs", "", "a Git LFS pointer", "run 'git lfs pull'"},
    {4, "TFL3", "", "a TFLite (LiteRT) model",
     "convert it with 'python -m tf2onnx.convert --tflite FILE --output model.onnx'"},
    {4, "ORTM", "", "in onnxruntime's own format", "use the .onnx file that it was made from"},
    {4, "ET12", "", "an ExecuTorch program", "export its PyTorch model with torch.onnx.export"},
    {0, "GGUF", "", "a GGUF file of weights",
     "export the model that it was made from with 'optimum-cli export onnx'"},
    {5, "\0\0\0{"sv, "\"", "a safetensors file, which holds weights but no graph",
     "export its model with 'optimum-cli export onnx' or torch.onnx.export"},
    {0, "\x89HDF\r\n\x1a\n", "", "an HDF5 file, such as a Keras model", kKerasAdvice},
    {0, kZipSignature, "keras_version", "a Keras model", kKerasAdvice},
    {0, kZipSignature, ".pkl", "a PyTorch file", kTorchAdvice},
    {0, kZipSignature, "/data/", "a PyTorch file", kTorchAdvice},
    {0, kZipSignature, "", "a ZIP archive, such as a PyTorch or Keras file",
     "unpack it if it holds an .onnx file, or else use torch.onnx.export or tf2onnx"},
    {0, "\n", "Placeholder", "a TensorFlow graph", "convert it with tf2onnx's --graphdef"},
    {0, "\x08\x01\x12", "dtype", "a TensorFlow SavedModel",
     "convert its folder with tf2onnx's --saved-model"},
    {0, "\x80\x02", "", "a pickle, such as a PyTorch file", kTorchAdvice},
    {0, "\x80\x04\x95", "", "a pickle, such as a PyTorch file", kTorchAdvice},
    {0, "\x80\x05\x95", "", "a pickle, such as a PyTorch file", kTorchAdvice},
}};

}  // namespace

void refuse_foreign_format(std::span<const std::uint8_t> file) {
  const std::string_view start(reinterpret_cast<const char*>(file.data()),
                               std::min<std::size_t>(file.size(), 4096));
  for (const ForeignFormat& format : kForeignFormats) {
    if (start.size() > format.offset && start.substr(format.offset).starts_with(format.signature) &&
        start.find(format.word) != std::string_view::npos) {
      throw InputError(fmt::format("it is {}, not an ONNX model; {}", format.what, format.advice));
    }
  }
}

}  // namespace vnpu::compiler
