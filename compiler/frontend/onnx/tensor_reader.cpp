#include "compiler/frontend/onnx/tensor_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

#include "compiler/frontend/onnx/import.hpp"
#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/ir/graph/text.hpp"
#include "onnx-ml.pb.h"
#include "spec/support/arithmetic.hpp"
#include "spec/support/quantity.hpp"

namespace vnpu::compiler {
namespace {

using onnx::TensorProto;
static_assert(kOnnxDouble == TensorProto::DOUBLE);

template <typename Field>
Bytes bytes_of_field(const Field& field) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(field.data());
  return {first, first + (field.size() * sizeof *field.data())};
}

template <typename Field>
Bytes low_bits_of_field(const Field& field, DataType type) {
  return *constant_from_integers(type, {}, {field.begin(), field.end()}).data;
}

Bytes inline_bytes(TensorProto& proto, DataType type) {
  if (proto.has_raw_data()) {
    const std::unique_ptr<std::string> raw(proto.release_raw_data());
    return bytes_of_field(*raw);
  }
  switch (proto.data_type()) {
    case TensorProto::FLOAT:
      return bytes_of_field(proto.float_data());
    case TensorProto::DOUBLE:
      return bytes_of_field(proto.double_data());
    case TensorProto::INT64:
      return bytes_of_field(proto.int64_data());
    case TensorProto::UINT32:
    case TensorProto::UINT64:
      return low_bits_of_field(proto.uint64_data(), type);
    default:
      return low_bits_of_field(proto.int32_data(), type);
  }
}

std::shared_ptr<const Bytes> doubles_as_f32(const Bytes& bytes) {
  std::vector<float> values(bytes.size() / sizeof(double));
  for (std::size_t index = 0; index < values.size(); ++index) {
    double value = 0;
    std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
    values[index] = static_cast<float>(value);
  }
  return constant_from_reals(DataType::f32, {}, values).data;
}

/// Two elements share a byte, the first in its low half.
std::shared_ptr<const Bytes> nibbles_as_bytes(const Tensor& packed) {
  const unsigned sign = is_signed_integer(packed.type) ? 8 : 0;
  Bytes bytes(2 * packed.data->size());
  std::uint8_t* next = bytes.data();
  for (const unsigned pair : *packed.data) {
    *next++ = ((pair & 0xF) ^ sign) - sign;
    *next++ = ((pair >> 4) ^ sign) - sign;
  }
  bytes.resize(byte_count(packed));
  return std::make_shared<Bytes>(std::move(bytes));
}

/// A sparse tensor has one index for each value, or one for each value and axis.
std::shared_ptr<Bytes> scattered_values(const Tensor& values, const Tensor& indices,
                                        const Shape& shape) {
  const std::int64_t count = element_count(values.shape);
  const Shape extents = indices.shape.size() == 1 ? Shape{element_count(shape)} : shape;
  if (is_float(indices.type) ||
      (indices.shape != Shape{count} && indices.shape != Shape{count, std::ssize(shape)})) {
    throw InputError(fmt::format("it has {} values, which its indices {} do not suit", count,
                                 format_type(indices)));
  }
  const std::int64_t width = size_of(values.type);
  const auto bytes = std::make_shared<Bytes>(element_count(shape) * width);
  const Shape positions = integers_of(indices);
  auto position = positions.begin();
  for (std::int64_t value = 0; value < count; ++value) {
    std::int64_t element = 0;
    for (const std::int64_t extent : extents) {
      if (*position < 0 || *position >= extent) {
        throw InputError(
            fmt::format("its index {} is outside its shape {}", *position, format_shape(shape)));
      }
      element = (element * extent) + *position++;
    }
    std::memcpy(&(*bytes)[element * width], &(*values.data)[value * width], width);
  }
  return bytes;
}

/// Only the text is judged, so a symbolic link inside the folder may lead anywhere.
std::filesystem::path path_in_folder(const std::string& model_path, const std::string& location) {
  const std::filesystem::path relative = std::filesystem::path(location).lexically_normal();
  if (location.empty() || location.find('\0') != std::string::npos || relative.is_absolute() ||
      *relative.begin() == "..") {
    throw InputError(fmt::format(
        "its external data is at '{}', which is outside the model's folder; move it beside the "
        "model and give a relative path without '..'",
        location));
  }
  return std::filesystem::path(model_path).parent_path() / relative;
}

Bytes read_range(const std::filesystem::path& path, std::int64_t offset, std::int64_t bytes) {
  std::error_code error;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path, error));
  if (error) {
    throw InputError(fmt::format("cannot read '{}': {}", path.string(), error.message()));
  }
  if (offset < 0 || offset > size || bytes > size - offset) {
    throw InputError(
        fmt::format("it needs {} bytes from offset {} of '{}', which has only {}; is it truncated?",
                    bytes, offset, path.string(), size));
  }
  Bytes data(bytes);
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(offset).read(reinterpret_cast<char*>(data.data()), bytes)) {
    throw InputError(fmt::format("cannot read '{}'", path.string()));
  }
  return data;
}

}  // namespace

std::optional<DataType> four_bit_type(std::int64_t code) {
  constexpr std::int64_t kUint4 = 21;  // newer than the schema that we build with
  constexpr std::int64_t kInt4 = 22;
  if (code != kUint4 && code != kInt4) {
    return std::nullopt;
  }
  return code == kInt4 ? DataType::i8 : DataType::u8;
}

DataType data_type_from_onnx(std::int64_t code) {
  static const std::map<std::int64_t, DataType> types = {
      {TensorProto::FLOAT, DataType::f32},   {TensorProto::DOUBLE, DataType::f32},
      {TensorProto::FLOAT16, DataType::f16}, {TensorProto::BFLOAT16, DataType::bf16},
      {TensorProto::UINT8, DataType::u8},    {TensorProto::INT8, DataType::i8},
      {TensorProto::UINT16, DataType::u16},  {TensorProto::INT16, DataType::i16},
      {TensorProto::UINT32, DataType::u32},  {TensorProto::INT32, DataType::i32},
      {TensorProto::UINT64, DataType::u64},  {TensorProto::INT64, DataType::i64},
      {TensorProto::BOOL, DataType::mask}};
  if (const auto found = types.find(code); found != types.end()) {
    return found->second;
  }
  if (four_bit_type(code)) {
    throw InputError(
        "4-bit integers are supported only as constants and results of QuantizeLinear");
  }
  const bool has_name =
      code == static_cast<int>(code) && TensorProto::DataType_IsValid(static_cast<int>(code));
  throw InputError(fmt::format(
      "element type {} is not supported; use FLOAT, FLOAT16, BFLOAT16, BOOL or an integer of 8 to "
      "64 bits",
      has_name ? TensorProto::DataType_Name(static_cast<int>(code)) : std::to_string(code)));
}

void check_shape(const Shape& shape) {
  if (std::ssize(shape) > kRankLimit) {
    throw InputError(
        fmt::format("a tensor has {} axes; the limit is {}", shape.size(), kRankLimit));
  }
  std::int64_t elements = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || extent > kExtentLimit) {
      throw InputError(fmt::format("shape {} has an extent outside 0 to {}", format_shape(shape),
                                   format_count(kExtentLimit)));
    }
    if (extent > kElementLimit / elements) {
      throw InputError(fmt::format("shape {} is past the limit of {} elements", format_shape(shape),
                                   format_count(kElementLimit)));
    }
    elements *= std::max<std::int64_t>(extent, 1);
  }
}

std::optional<std::string> objection_to_type(const TensorProto& proto) try {
  if (!four_bit_type(proto.data_type())) {
    data_type_from_onnx(proto.data_type());
  }
  return std::nullopt;
} catch (const InputError& error) {
  return fmt::format("tensor '{}': {}", proto.name(), error.what());
}

TensorReader::TensorReader(Graph& graph, std::string model_path, bool allow_absent_data)
    : graph_(graph), model_path_(std::move(model_path)), allow_absent_data_(allow_absent_data) {}

Tensor TensorReader::read(TensorProto& proto) try {
  const std::optional<DataType> nibbles = four_bit_type(proto.data_type());
  Tensor tensor{.name = proto.name(),
                .type = nibbles ? *nibbles : data_type_from_onnx(proto.data_type()),
                .shape = {proto.dims().begin(), proto.dims().end()},
                .is_constant = true,
                .is_external = proto.data_location() == TensorProto::EXTERNAL,
                .is_4_bit = nibbles.has_value()};
  check_shape(tensor.shape);
  const bool is_double = proto.data_type() == TensorProto::DOUBLE;
  const std::int64_t bytes =
      nibbles ? ceil_div(byte_count(tensor), 2) : byte_count(tensor) * (is_double ? 2 : 1);
  tensor.data = tensor.is_external ? read_external(proto, bytes)
                                   : std::make_shared<Bytes>(inline_bytes(proto, tensor.type));
  if (tensor.data && tensor.data->empty() && bytes > 0) {
    if (!allow_absent_data_) {
      throw InputError(
          fmt::format("it has the shape {} but no data; restore it, or use --mode timing, which "
                      "needs no weights",
                      format_shape(tensor.shape)));
    }
    note_absent("the model file gives only their shapes");
    tensor.data = nullptr;
    tensor.is_external = true;
  }
  if (tensor.data && std::ssize(*tensor.data) != bytes) {
    throw InputError(fmt::format("it holds {} bytes, but its shape {} needs {}",
                                 tensor.data->size(), format_shape(tensor.shape), bytes));
  }
  if (nibbles && tensor.data) {
    tensor.data = nibbles_as_bytes(tensor);
  }
  if (is_double) {
    tensor.data = tensor.data ? doubles_as_f32(*tensor.data) : nullptr;
    graph_.narrowings.push_back(fmt::format("Constant '{}' is f64 and becomes f32.", tensor.name));
  }
  return tensor;
} catch (const InputError& error) {
  throw UnreadableTensor(fmt::format("tensor '{}': {}", proto.name(), error.what()));
}

Tensor TensorReader::read(onnx::SparseTensorProto& proto) {
  const Tensor values = read(*proto.mutable_values());
  const bool has_values = element_count(values.shape) > 0;
  const Tensor indices = has_values ? read(*proto.mutable_indices()) : Tensor{};
  try {
    Tensor dense = values;
    dense.shape.assign(proto.dims().begin(), proto.dims().end());
    dense.is_external |= indices.is_external;
    check_shape(dense.shape);
    if (byte_count(dense) > kModelByteLimit) {
      throw InputError(fmt::format("its dense form takes {}; the limit is {} bytes",
                                   format_bytes(byte_count(dense)), format_count(kModelByteLimit)));
    }
    dense.data = !has_values                   ? std::make_shared<Bytes>(byte_count(dense))
                 : values.data && indices.data ? scattered_values(values, indices, dense.shape)
                                               : nullptr;
    return dense;
  } catch (const InputError& error) {
    throw UnreadableTensor(fmt::format("sparse tensor '{}': {}", values.name, error.what()));
  }
}

void TensorReader::note_absent(const std::string& source) {
  if (std::ranges::find(graph_.absent_files, source) == graph_.absent_files.end()) {
    graph_.absent_files.push_back(source);
  }
}

std::shared_ptr<const Bytes> TensorReader::read_external(const TensorProto& proto,
                                                         std::int64_t bytes) {
  std::map<std::string, std::string> fields{{"offset", "0"}, {"length", std::to_string(bytes)}};
  for (const auto& entry : proto.external_data()) {
    fields[entry.key()] = entry.value();
  }
  const std::filesystem::path path = path_in_folder(model_path_, fields["location"]);
  if (parse_integer(fields["length"]) != bytes) {
    throw InputError(fmt::format("its external data is {} bytes long, but its shape needs {}",
                                 fields["length"], bytes));
  }
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored)) {
    return std::make_shared<Bytes>(read_range(path, parse_integer(fields["offset"]), bytes));
  }
  if (!allow_absent_data_) {
    throw InputError(fmt::format(
        "its external data file '{}' is missing; put it there, or use --mode timing, which needs "
        "no weights",
        path.string()));
  }
  note_absent(path.string());
  return nullptr;
}

Tensor parse_onnx_tensor(std::span<const std::uint8_t> bytes, const std::string& path) {
  TensorProto proto;
  if (std::ssize(bytes) > kModelByteLimit ||
      !proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !proto.has_data_type()) {
    throw InputError(fmt::format("'{}' is not an ONNX tensor, or is truncated", path));
  }
  Graph unused;
  return with_context(path, [&] { return TensorReader(unused, path, false).read(proto); });
}

}  // namespace vnpu::compiler
