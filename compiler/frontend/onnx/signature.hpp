#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "compiler/frontend/onnx/parsed_model.hpp"
#include "spec/support/error.hpp"

// Resolves and checks the types and shapes of a model's inputs and outputs.

namespace onnx {
class GraphProto;
class ValueInfoProto;
}  // namespace onnx

namespace vnpu::compiler {

/// The inputs that have no initialiser.
std::vector<DeclaredInput> declared_inputs(const onnx::GraphProto& graph);

/// Of dense and sparse ones.
std::unordered_set<std::string> initialiser_names(const onnx::GraphProto& graph);

/// An input's shape is not fixed.
struct OpenDimensions : InputError {
  OpenDimensions(const std::string& message, std::vector<std::string> options)
      : InputError(message), remedies(std::move(options)) {}

  std::vector<std::string> remedies;  // such as "--dim height=N"
};

/// Gives inputs their types and fixed shapes. A symbolic dimension takes its value from the
/// options. If they give none, a leading dimension becomes 1, and that is recorded in
/// `assumptions`.
class InputResolver {
 public:
  /// Throws InputError for options that do not suit `inputs`.
  InputResolver(const std::vector<const onnx::ValueInfoProto*>& inputs,
                const ImportOptions& options, std::vector<std::string>& assumptions);

  /// Throws OpenDimensions, or InputError for an unsupported type. An input that declares no type
  /// takes that of its given value, or else f32.
  Tensor resolve(const onnx::ValueInfoProto& input);

  /// Any tensor, if its declaration and the symbols that are known by now fix it.
  [[nodiscard]] std::optional<Tensor> as_declared(const onnx::ValueInfoProto& declaration) const;

 private:
  void learn(const onnx::ValueInfoProto& input, const Shape& shape, bool must_agree);
  DataType resolve_type(const onnx::ValueInfoProto& input);
  Shape resolve_shape(const onnx::ValueInfoProto& input);

  const ImportOptions& options_;
  std::map<std::string, std::int64_t> symbols_;
  std::map<std::string, Shape> shapes_;
  std::vector<std::string>& assumptions_;
};

/// Throws InputError if the output's declared type differs from that of `computed`.
void check_output_type(const onnx::ValueInfoProto& declaration, const Tensor& computed);

}  // namespace vnpu::compiler
