#include "testbench/session/validation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "compiler/ir/graph/elements.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/text.hpp"
#include "testbench/tensor_io/conform.hpp"
#include "testbench/tensor_io/npy.hpp"
#include "testbench/tensor_io/tensor_files.hpp"

namespace vnpu::testbench {
namespace {

size_t output_named(const Program& program, const std::string& name) {
  const std::vector<std::string> names = tensor_names(program.outputs);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError(fmt::format("the program has no output '{}' (it has: {}){}", name, join(names),
                                 did_you_mean(name, names)));
  }
  return found - names.begin();
}

double stated_tolerance(std::string_view option, std::optional<double> given) {
  const double value = given.value_or(0);
  if (value < 0 || std::isnan(value)) {
    throw InputError(fmt::format("{} must not be negative, but is {}", option, value));
  }
  return value;
}

/// A golden file comes from other arithmetic, whose errors follow the tensor's scale.
compiler::Tolerance default_tolerance(const compiler::Tensor& golden, DataType output,
                                      const std::string& precision) {
  if (!is_float(output)) {
    return {};
  }
  const double share = precision == "bf16" || output == DataType::bf16  ? 8e-2
                       : precision == "fp32" && output == DataType::f32 ? 1e-4
                                                                        : 1e-2;
  float largest = 0;
  for (const float value : compiler::reals_of(golden)) {
    largest = std::isfinite(value) ? std::max(largest, std::fabs(value)) : largest;
  }
  return {.absolute = share * largest};
}

/// Keeps a float file's own precision, where the output is narrower.
compiler::Tensor read_golden(const std::string& path, TensorInfo output) {
  const InputFile file = read_input_file(path, output.name);
  output.type =
      is_float(output.type) && !file.is_raw && !holds_bits_of(file.tensor.type, output.type)
          ? DataType::f32
          : output.type;
  compiler::Tensor golden =
      compiler::make_constant(output.type, output.shape, input_from_file(file, output));
  golden.name = output.name;
  return golden;
}

/// ONNX names may hold anything, such as "/layer1/Conv_output_0".
std::string file_stem(const std::string& name) {
  constexpr size_t kLongest = 200;
  std::string stem = std::string(kDumpedTensorPrefix) + name.substr(0, kLongest);
  std::ranges::replace_if(
      stem,
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '.' && letter != '-';
      },
      '_');
  return stem;
}

}  // namespace

std::vector<std::string> observed_tensors(const SessionOptions& given) {
  std::vector<std::string> names = given.dump_tensor;
  if (!names.empty() && !given.output_dir) {
    throw InputError("--dump-tensor needs --output-dir");
  }
  for (const auto& [name, path] : given.expect) {
    names.push_back(name);
  }
  return names;
}

Expectations::Expectations(const SessionOptions& given, const Program& program) {
  const bool is_stated = given.atol || given.rtol;
  if (is_stated && given.expect.empty()) {
    throw InputError("--atol and --rtol need --expect; --check works out its own tolerances");
  }
  const compiler::Tolerance stated{stated_tolerance("--atol", given.atol),
                                   stated_tolerance("--rtol", given.rtol)};
  for (const auto& assignment : given.expect) {
    with_context("--expect " + assignment.first, [&] {
      const size_t index = output_named(program, assignment.first);
      const TensorInfo& output = program.outputs[index];
      const compiler::Tensor golden = read_golden(assignment.second, output);
      goldens_.push_back(
          {index, output.type, golden,
           is_stated ? stated : default_tolerance(golden, output.type, program.notes.precision)});
    });
  }
}

std::vector<compiler::Comparison> Expectations::compare(
    const std::vector<compiler::Bytes>& outputs) const {
  std::vector<compiler::Comparison> comparisons;
  for (const Golden& golden : goldens_) {
    comparisons.push_back(compiler::compare_tensors(
        golden.tensor,
        compiler::make_constant(golden.output_type, golden.tensor.shape, outputs[golden.output]),
        golden.tolerance));
  }
  return comparisons;
}

void dump_tensors(const SessionOptions& given, const Program& program, Report& report) {
  std::set<std::string> stems;
  for (const std::string& name : given.dump_tensor) {
    const size_t index = output_named(program, name);
    const TensorInfo& tensor = program.outputs[index];
    std::string stem = file_stem(name);
    while (!stems.insert(stem).second) {
      stem += '_';
    }
    const std::string path = fmt::format("{}/{}.npy", *given.output_dir, stem);
    write_file(path, serialise_npy(compiler::make_constant(
                         tensor.type, tensor.shape, report.simulation->result.outputs[index])));
    report.notes.push_back(fmt::format("tensor '{}' is in {}", name, path));
  }
}

}  // namespace vnpu::testbench
