#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/graph/graph.hpp"
#include "spec/program/program.hpp"

// Reads a run's inputs from files or generates them, and writes its outputs.

namespace vnpu::testbench {

struct InputFile {
  std::string path;
  compiler::Tensor tensor;
  bool is_raw = false;  // bare bytes, which take the input's type and shape
};

/// By input name.
using InputFiles = std::map<std::string, InputFile>;

/// Reads a .npy file, an ONNX tensor (.pb), or any other file as raw bytes. From a .npz it takes
/// the array `name`, or otherwise the only array. Throws InputError.
InputFile read_input_file(const std::string& path, const std::string& name = "");

/// Every array of a .npz, by its name. Throws InputError.
InputFiles read_input_archive(const std::string& path);

/// A tensor that the caller holds, in a file's place. Throws InputError if `bytes` do not fill it.
InputFile input_from_memory(const TensorInfo& tensor, const compiler::Bytes& bytes);

std::vector<std::string> tensor_names(const std::vector<TensorInfo>& tensors);

/// Throws InputError if a file is given for an input that is not in `names`.
void require_known_inputs(const InputFiles& files, const std::vector<std::string>& names);

/// The file's contents, converted to `wanted`; see conform(). Throws InputError.
compiler::Bytes input_from_file(const InputFile& file, const TensorInfo& wanted);

/// Random values that are the same on every host. Floats are uniform in [-1, 1), and 8-bit and
/// 16-bit integers over their range. Wider integers are usually indices, so they are 0 or 1.
compiler::Bytes random_input(const TensorInfo& wanted, uint64_t seed);

/// How the names of the .npy files in --output-dir begin.
inline constexpr std::string_view kOutputPrefix = "output_";
inline constexpr std::string_view kDumpedTensorPrefix = "tensor_";

/// Whether a run may write a file of that name into --output-dir.
bool is_output_file_name(std::string_view name);

/// Writes output_0.npy and so on, making `directory` if need be.
void write_outputs(const std::string& directory, const std::vector<TensorInfo>& tensors,
                   const std::vector<compiler::Bytes>& values);

}  // namespace vnpu::testbench
