#include "testbench/tensor_io/tensor_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "compiler/frontend/onnx/import.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "spec/program/program_file.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/text.hpp"
#include "testbench/tensor_io/conform.hpp"
#include "testbench/tensor_io/npy.hpp"
#include "testbench/tensor_io/npz.hpp"

namespace vnpu::testbench {
namespace {

compiler::Tensor choose_array(const NpzArchive& archive, const std::string& name) {
  const std::vector<std::string>& names = archive.names();
  if (names.size() > 1 && std::ranges::find(names, name) == names.end()) {
    throw InputError(fmt::format("it has several arrays, and none is named '{}': {}{}", name,
                                 join(names), did_you_mean(name, names)));
  }
  return archive.read(names.size() > 1 ? name : names.front());
}

}  // namespace

InputFile read_input_file(const std::string& path, const std::string& name) {
  compiler::Bytes bytes = read_file(path);
  const std::string lower = to_lower(path);
  if (looks_like_npy(bytes) || lower.ends_with(".npy")) {
    return {path, with_context(path, [&] { return parse_npy(bytes); })};
  }
  if (looks_like_zip(bytes) || lower.ends_with(".npz")) {
    return {path, with_context(path, [&] { return choose_array(NpzArchive(bytes), name); })};
  }
  if (lower.ends_with(".pb")) {
    return {path, compiler::parse_onnx_tensor(bytes, path)};
  }
  const compiler::Shape shape = {std::ssize(bytes)};
  return {path, compiler::make_constant(DataType::u8, shape, std::move(bytes)), true};
}

InputFiles read_input_archive(const std::string& path) {
  const compiler::Bytes bytes = read_file(path);
  return with_context(path, [&] {
    const NpzArchive archive(bytes);
    InputFiles files;
    for (const std::string& name : archive.names()) {
      files[name] = {path, archive.read(name)};
    }
    return files;
  });
}

InputFile input_from_memory(const TensorInfo& tensor, const compiler::Bytes& bytes) {
  const bool has_extents =
      std::ranges::all_of(tensor.shape, [](int64_t extent) { return extent >= 0; });
  if (!has_extents || std::ssize(bytes) != bytes_of(tensor)) {
    throw InputError(fmt::format("input '{}' is given as {}, which is not {} bytes", tensor.name,
                                 describe(tensor), bytes.size()));
  }
  return {"the given value", compiler::make_constant(tensor.type, tensor.shape, bytes)};
}

std::vector<std::string> tensor_names(const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> names;
  for (const TensorInfo& tensor : tensors) {
    names.push_back(tensor.name);
  }
  return names;
}

void require_known_inputs(const InputFiles& files, const std::vector<std::string>& names) {
  for (const auto& [name, file] : files) {
    if (std::ranges::find(names, name) == names.end()) {
      throw InputError(fmt::format("the model has no input '{}'; its inputs are: {}{}", name,
                                   join(names), did_you_mean(name, names)));
    }
  }
}

compiler::Bytes input_from_file(const InputFile& file, const TensorInfo& wanted) {
  return with_context(fmt::format("{} does not suit tensor '{}'", file.path, wanted.name), [&] {
    if (!file.is_raw) {
      return conform(file.tensor, wanted);
    }
    if (std::ssize(*file.tensor.data) != bytes_of(wanted)) {
      throw InputError(fmt::format(
          "it is not .npy, .npz or .pb, and as raw data it has {} bytes where {} takes {}",
          file.tensor.data->size(), describe(wanted), bytes_of(wanted)));
    }
    return *file.tensor.data;
  });
}

compiler::Bytes random_input(const TensorInfo& wanted, uint64_t seed) {
  std::vector<uint64_t> entropy = {seed, seed >> 32};
  for (const unsigned char letter : wanted.name) {
    entropy.push_back(letter);
  }
  std::seed_seq sequence(entropy.begin(), entropy.end());
  std::mt19937 generator(sequence);

  // The standard fixes the generator's output but not that of its distributions.
  const int64_t width = size_of(wanted.type);
  const bool binary = wanted.type == DataType::mask || width > 2;
  compiler::Bytes bytes(bytes_of(wanted));
  for (size_t offset = 0; offset < bytes.size(); offset += width) {
    const auto bits = static_cast<int64_t>(generator());
    if (is_float(wanted.type)) {
      const float value = (static_cast<float>(bits >> 8) * 0x1p-23F) - 1;
      compiler::store_reals(wanted.type, {&value, 1}, &bytes[offset]);
    } else {
      const int64_t value = binary ? bits & 1 : bits;
      compiler::store_integers(wanted.type, {&value, 1}, &bytes[offset]);
    }
  }
  return bytes;
}

bool is_output_file_name(std::string_view name) {
  return (name.starts_with(kOutputPrefix) || name.starts_with(kDumpedTensorPrefix)) &&
         name.ends_with(".npy");
}

void write_outputs(const std::string& directory, const std::vector<TensorInfo>& tensors,
                   const std::vector<compiler::Bytes>& values) {
  make_directories(directory);
  for (size_t index = 0; index < values.size(); ++index) {
    const TensorInfo& tensor = tensors[index];
    write_file(fmt::format("{}/{}{}.npy", directory, kOutputPrefix, index),
               serialise_npy(compiler::make_constant(tensor.type, tensor.shape, values[index])));
  }
}

}  // namespace vnpu::testbench
