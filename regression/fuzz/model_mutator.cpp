// Changing a model's bytes mostly breaks its framing, so most mutations here change its fields.

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <random>
#include <string>

#include "onnx-ml.pb.h"

namespace vnpu::fuzz {
namespace {

class ModelMutator {
 public:
  ModelMutator(onnx::ModelProto& model, unsigned seed)
      : model_(model), graph_(*model.mutable_graph()), random_(seed) {}

  void mutate() {
    static constexpr std::array kChanges{
        &ModelMutator::change_attribute, &ModelMutator::change_attribute,
        &ModelMutator::change_input,     &ModelMutator::change_constant,
        &ModelMutator::change_constant,  &ModelMutator::make_input_constant,
        &ModelMutator::change_wiring,    &ModelMutator::change_opset};
    for (int left = 1 + below(3); left > 0; --left) {
      (this->*kChanges[below(kChanges.size())])();
    }
  }

 private:
  static constexpr int kMostElements = 512;
  static constexpr int kElementTypes = 17;

  int below(std::size_t count) { return static_cast<int>(random_() % count); }

  /// An empty list gains an entry.
  template <typename List>
  auto& any_of(List* list) {
    return list->empty() ? *list->Add() : (*list)[below(list->size())];
  }

  std::int64_t integer() {
    static constexpr auto kEdges = std::to_array<std::int64_t>(
        {255, 65535, 65536, INT32_MAX, INT32_MIN, std::int64_t{1} << 32, INT64_MAX, INT64_MIN});
    return below(4) == 0 ? kEdges[below(kEdges.size())] : below(9) - 2;
  }

  float real() {
    using Limits = std::numeric_limits<float>;
    static constexpr std::array kEdges{Limits::quiet_NaN(), Limits::infinity(), Limits::max(),
                                       Limits::lowest(), Limits::denorm_min()};
    return below(4) == 0 ? kEdges[below(kEdges.size())] : static_cast<float>(integer()) / 2;
  }

  template <typename List, typename Change>
  void change_list(List* list, Change change) {
    const int choice = below(6);
    if (choice == 0 && !list->empty()) {
      list->RemoveLast();
    } else {
      change(choice == 1 ? *list->Add() : any_of(list));
    }
  }

  void change_attribute() {
    onnx::NodeProto& node = any_of(graph_.mutable_node());
    if (node.attribute().empty()) {
      return;
    }
    onnx::AttributeProto& attribute = any_of(node.mutable_attribute());
    if (attribute.has_i()) {
      attribute.set_i(integer());
    } else if (attribute.has_f()) {
      attribute.set_f(real());
    } else if (attribute.has_t()) {
      fill(*attribute.mutable_t());
    } else {
      change_list(attribute.mutable_ints(), [&](std::int64_t& value) { value = integer(); });
    }
  }

  void change_input() {
    auto& type = *any_of(graph_.mutable_input()).mutable_type()->mutable_tensor_type();
    if (below(4) == 0) {
      type.set_elem_type(below(kElementTypes));
    } else {
      change_list(type.mutable_shape()->mutable_dim(),
                  [&](auto& dimension) { dimension.set_dim_value(integer()); });
    }
  }

  void change_constant() {
    if (graph_.initializer().empty()) {
      make_input_constant();
      return;
    }
    onnx::TensorProto& tensor = any_of(graph_.mutable_initializer());
    if (below(3) == 0) {
      change_list(tensor.mutable_dims(), [&](std::int64_t& extent) { extent = integer(); });
    }
    fill(tensor);
  }

  void make_input_constant() {
    const onnx::ValueInfoProto& input = any_of(graph_.mutable_input());
    if (std::ranges::count(graph_.initializer(), input.name(), &onnx::TensorProto::name) > 0) {
      return;
    }
    onnx::TensorProto& tensor = *graph_.add_initializer();
    tensor.set_name(input.name());
    tensor.set_data_type(input.type().tensor_type().elem_type());
    for (const auto& dimension : input.type().tensor_type().shape().dim()) {
      tensor.add_dims(dimension.dim_value());
    }
    fill(tensor);
  }

  /// Gives a small tensor new values, and a large one absent external data.
  void fill(onnx::TensorProto& tensor) {
    double elements = 1;
    for (const std::int64_t extent : tensor.dims()) {
      elements *= static_cast<double>(extent);
    }
    onnx::TensorProto filled;
    filled.set_name(tensor.name());
    filled.set_data_type(tensor.data_type());
    *filled.mutable_dims() = tensor.dims();
    if (elements >= 0 && elements <= kMostElements) {
      for (int left = static_cast<int>(elements); left > 0; --left) {
        add_element(filled);
      }
    } else {
      filled.set_data_location(onnx::TensorProto::EXTERNAL);
      auto& entry = *filled.add_external_data();
      entry.set_key("location");
      entry.set_value("weights");
    }
    tensor = filled;
  }

  void add_element(onnx::TensorProto& tensor) {
    switch (tensor.data_type()) {
      case onnx::TensorProto::FLOAT:
        tensor.add_float_data(real());
        break;
      case onnx::TensorProto::DOUBLE:
        tensor.add_double_data(real());
        break;
      case onnx::TensorProto::INT64:
        tensor.add_int64_data(integer());
        break;
      case onnx::TensorProto::UINT32:
      case onnx::TensorProto::UINT64:
        tensor.add_uint64_data(integer());
        break;
      default:
        tensor.add_int32_data(static_cast<std::int32_t>(integer()));
    }
  }

  void change_wiring() {
    const std::string source = below(2) == 0
                                   ? any_of(graph_.mutable_input()).name()
                                   : any_of(any_of(graph_.mutable_node()).mutable_input());
    change_list(any_of(graph_.mutable_node()).mutable_input(),
                [&](std::string& name) { name = source; });
  }

  /// Also drops the outputs' declared types, which most changes would contradict.
  void change_opset() {
    any_of(model_.mutable_opset_import()).set_version(5 + below(20));
    for (onnx::ValueInfoProto& output : *graph_.mutable_output()) {
      output.clear_type();
    }
  }

  onnx::ModelProto& model_;
  onnx::GraphProto& graph_;
  std::mt19937 random_;
};

}  // namespace
}  // namespace vnpu::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t bytes, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t bytes,
                                               std::size_t room, unsigned seed) {
  onnx::ModelProto model;
  if (seed % 4 != 0 && model.ParseFromArray(data, static_cast<int>(bytes))) {
    vnpu::fuzz::ModelMutator(model, seed).mutate();
    if (model.SerializeToArray(data, static_cast<int>(room))) {
      return model.ByteSizeLong();
    }
  }
  return LLVMFuzzerMutate(data, bytes, room);
}
// NOLINTEND(readability-identifier-naming)
