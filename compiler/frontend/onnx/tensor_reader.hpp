#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "compiler/ir/graph/graph.hpp"
#include "spec/support/error.hpp"

// Decodes ONNX tensors, including external data.

namespace onnx {
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace vnpu::compiler {

inline constexpr std::int64_t kOnnxDouble = 11;

/// The type for a TensorProto.DataType; DOUBLE gives f32. Throws InputError for an unsupported
/// type.
DataType data_type_from_onnx(std::int64_t code);

/// The type of 8 bits that holds INT4 or UINT4; nothing for other codes.
std::optional<DataType> four_bit_type(std::int64_t code);

/// Throws InputError if a shape exceeds the limits. Extents of 0 are allowed.
void check_shape(const Shape& shape);

/// Why a constant is refused for its element type.
std::optional<std::string> objection_to_type(const onnx::TensorProto& proto);

/// A constant's data is damaged or missing, which is no fault of any node.
class UnreadableTensor : public InputError {
 public:
  using InputError::InputError;
};

/// Decodes a model's constants, and notes absent files and narrowings in `graph`.
class TensorReader {
 public:
  TensorReader(Graph& graph, std::string model_path, bool allow_absent_data);

  /// Frees the proto's raw data, so that a model's weights are not held twice. Throws
  /// UnreadableTensor.
  Tensor read(onnx::TensorProto& proto);
  /// Gives the dense form.
  Tensor read(onnx::SparseTensorProto& proto);

 private:
  void note_absent(const std::string& source);
  std::shared_ptr<const Bytes> read_external(const onnx::TensorProto& proto, std::int64_t bytes);

  Graph& graph_;
  std::string model_path_;
  bool allow_absent_data_;
};

}  // namespace vnpu::compiler
