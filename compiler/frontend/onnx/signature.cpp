#include "compiler/frontend/onnx/signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "compiler/frontend/onnx/refusal.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "onnx-ml.pb.h"
#include "spec/support/error.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

using Declaration = onnx::ValueInfoProto;
using Dimension = onnx::TensorShapeProto::Dimension;

/// An optional counts as its element.
const onnx::TypeProto& type_of(const Declaration& declaration) {
  const onnx::TypeProto& type = declaration.type();
  return type.has_optional_type() ? type.optional_type().elem_type() : type;
}

bool has_shape(const Declaration& input) { return type_of(input).tensor_type().has_shape(); }

const auto& dimensions_of(const Declaration& input) {
  return type_of(input).tensor_type().shape().dim();
}

/// Some exporters write -1 or 0 for a dimension that is open.
bool is_fixed(const Dimension& dimension) { return dimension.dim_value() > 0; }

/// Others write "?" for dimensions that have nothing to do with each other.
bool has_symbol(const Dimension& dimension) {
  return !dimension.dim_param().empty() && dimension.dim_param() != "?";
}

std::string declared_shape_text(const Declaration& input) {
  std::vector<std::string> parts;
  for (const Dimension& dimension : dimensions_of(input)) {
    parts.push_back(is_fixed(dimension)     ? std::to_string(dimension.dim_value())
                    : has_symbol(dimension) ? dimension.dim_param()
                                            : "?");
  }
  return "[" + join(parts) + "]";
}

bool fits(const Declaration& input, const Shape& shape) {
  return !has_shape(input) || std::ranges::equal(dimensions_of(input), shape,
                                                 [](const Dimension& wanted, std::int64_t extent) {
                                                   return !is_fixed(wanted) ||
                                                          wanted.dim_value() == extent;
                                                 });
}

DataType declared_type(const Declaration& declaration) {
  if (!type_of(declaration).has_tensor_type()) {
    throw InputError("it is not a tensor; sequences and maps are not supported");
  }
  if (type_of(declaration).tensor_type().elem_type() == kOnnxDouble) {
    throw InputError("it is DOUBLE, which the NPU does not have; export the model in float32");
  }
  return data_type_from_onnx(type_of(declaration).tensor_type().elem_type());
}

template <typename Options>
void check_names(const Options& options, const std::vector<std::string>& known, const char* what) {
  for (const auto& [name, value] : options) {
    if (std::ranges::find(known, name) == known.end()) {
      throw InputError(fmt::format("the model has no {} '{}' (it has: {}){}", what, name,
                                   known.empty() ? "none" : join(known),
                                   did_you_mean(name, known)));
    }
  }
}

void check_options(const std::vector<const Declaration*>& inputs, const ImportOptions& options) {
  std::vector<std::string> names;
  std::set<std::string> symbols;
  for (const Declaration* input : inputs) {
    names.push_back(input->name());
    for (const Dimension& dimension : dimensions_of(*input)) {
      if (has_symbol(dimension)) {
        symbols.insert(dimension.dim_param());
      }
    }
  }
  check_names(options.shapes, names, "input");
  check_names(options.dimensions, {symbols.begin(), symbols.end()}, "symbolic dimension");
}

std::string remedy_for(const Declaration& input, const Dimension& dimension = {}) {
  return has_symbol(dimension) ? "--dim " + shell_word(dimension.dim_param() + "=N")
                               : "--shape " + shell_word(input.name() + "=...");
}

/// onnxruntime's model builder leaves the channels of a cache open, but declares the results of the
/// attention that reads it. 0 if the input is not such a cache.
std::int64_t channels_of_cache(const onnx::GraphProto& graph, const std::string& input) {
  for (const onnx::NodeProto& node : graph.node()) {
    if (node.op_type() != "GroupQueryAttention" || node.output().empty() ||
        std::ranges::count(node.input(), input) == 0) {
      continue;
    }
    const auto heads =
        std::ranges::find(node.attribute(), "num_heads", &onnx::AttributeProto::name);
    const auto result = std::ranges::find(graph.value_info(), node.output(0), &Declaration::name);
    if (heads != node.attribute().end() && heads->i() > 0 && result != graph.value_info().end() &&
        dimensions_of(*result).size() == 3) {
      return dimensions_of(*result)[2].dim_value() / heads->i();
    }
  }
  return 0;
}

}  // namespace

std::unordered_set<std::string> initialiser_names(const onnx::GraphProto& graph) {
  std::unordered_set<std::string> names;
  for (const onnx::TensorProto& initialiser : graph.initializer()) {
    names.insert(initialiser.name());
  }
  for (const onnx::SparseTensorProto& initialiser : graph.sparse_initializer()) {
    names.insert(initialiser.values().name());
  }
  return names;
}

std::vector<DeclaredInput> declared_inputs(const onnx::GraphProto& graph) {
  const std::unordered_set<std::string> constants = initialiser_names(graph);
  std::vector<DeclaredInput> inputs;
  for (const Declaration& input : graph.input()) {
    if (constants.contains(input.name())) {
      continue;
    }
    const DataType type =
        with_context("input '" + input.name() + "'", [&] { return declared_type(input); });
    DeclaredInput& declared = inputs.emplace_back(DeclaredInput{{input.name(), type}});
    Shape& shape = declared.tensor.shape;
    for (const Dimension& dimension : dimensions_of(input)) {
      shape.push_back(is_fixed(dimension) ? dimension.dim_value() : 0);
      declared.symbols.push_back(dimension.dim_param());
    }
    if (shape.size() == 4 && shape.back() == 0) {
      shape.back() = std::max<std::int64_t>(channels_of_cache(graph, input.name()), 0);
    }
  }
  return inputs;
}

InputResolver::InputResolver(const std::vector<const Declaration*>& inputs,
                             const ImportOptions& options, std::vector<std::string>& assumptions)
    : options_(options), symbols_(options.dimensions), assumptions_(assumptions) {
  check_options(inputs, options);
  for (const Declaration* input : inputs) {
    if (const auto stated = options.shapes.find(input->name()); stated != options.shapes.end()) {
      if (!fits(*input, stated->second)) {
        throw InputError(fmt::format("input '{}' has shape {}, which --shape {} does not fit",
                                     input->name(), declared_shape_text(*input),
                                     format_shape(stated->second)));
      }
      learn(*input, stated->second, true);
    }
  }
  // A file that does not fit is reported by whoever binds it to the input.
  for (const Declaration* input : inputs) {
    const auto given = options.inputs.find(input->name());
    if (given != options.inputs.end() && fits(*input, given->second.shape)) {
      learn(*input, given->second.shape, false);
    }
  }
}

void InputResolver::learn(const Declaration& input, const Shape& shape, bool must_agree) {
  shapes_.emplace(input.name(), shape);
  for (int axis = 0; axis < dimensions_of(input).size(); ++axis) {
    const Dimension& dimension = dimensions_of(input)[axis];
    if (!has_symbol(dimension)) {
      continue;
    }
    const std::int64_t value = symbols_.emplace(dimension.dim_param(), shape[axis]).first->second;
    if (must_agree && value != shape[axis]) {
      throw InputError(fmt::format("dimension '{}' is given as both {} and {}",
                                   dimension.dim_param(), value, shape[axis]));
    }
  }
}

Tensor InputResolver::resolve(const Declaration& input) {
  return {input.name(), resolve_type(input), resolve_shape(input)};
}

DataType InputResolver::resolve_type(const Declaration& input) {
  if (input.has_type()) {
    return declared_type(input);
  }
  if (const auto given = options_.inputs.find(input.name()); given != options_.inputs.end()) {
    return given->second.type;
  }
  assumptions_.push_back(
      fmt::format("The type of input '{}' is taken to be f32; a file given with --input sets it.",
                  input.name()));
  return DataType::f32;
}

Shape InputResolver::resolve_shape(const Declaration& input) {
  const auto learnt = shapes_.find(input.name());
  if (!has_shape(input)) {
    if (learnt == shapes_.end()) {
      throw OpenDimensions("it has no shape", {remedy_for(input)});
    }
    return learnt->second;
  }
  Shape shape;
  std::vector<std::string> open_axes;
  std::vector<std::string> remedies;
  for (const Dimension& dimension : dimensions_of(input)) {
    const std::size_t axis = shape.size();
    shape.push_back(1);
    if (is_fixed(dimension)) {
      shape[axis] = dimension.dim_value();
    } else if (has_symbol(dimension) && symbols_.contains(dimension.dim_param())) {
      shape[axis] = symbols_[dimension.dim_param()];
    } else if (learnt != shapes_.end()) {
      shape[axis] = learnt->second[axis];
    } else if (axis > 0 && to_lower(dimension.dim_param()).find("batch") == std::string::npos) {
      open_axes.push_back(std::to_string(axis));
      remedies.push_back(remedy_for(input, dimension));
    } else {
      assumptions_.push_back(
          fmt::format("The batch of input '{}' {} is taken to be 1; set it with {}.", input.name(),
                      declared_shape_text(input), remedy_for(input, dimension)));
      if (has_symbol(dimension)) {
        symbols_[dimension.dim_param()] = 1;
      }
    }
  }
  if (!open_axes.empty()) {
    throw OpenDimensions(fmt::format("its shape {} leaves {} {} open", declared_shape_text(input),
                                     open_axes.size() == 1 ? "axis" : "axes", join(open_axes)),
                         std::move(remedies));
  }
  return shape;
}

std::optional<Tensor> InputResolver::as_declared(const Declaration& declaration) const try {
  Tensor tensor{declaration.name(), declared_type(declaration)};
  for (const Dimension& dimension : dimensions_of(declaration)) {
    const auto symbol = symbols_.find(dimension.dim_param());
    tensor.shape.push_back(symbol == symbols_.end() ? dimension.dim_value() : symbol->second);
  }
  check_shape(tensor.shape);
  const bool is_fixed = has_shape(declaration) && element_count(tensor.shape) > 0;
  return is_fixed ? std::optional(tensor) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

void check_output_type(const Declaration& declaration, const Tensor& computed) {
  const bool is_stated = type_of(declaration).tensor_type().elem_type() != 0;
  if (is_stated && declared_type(declaration) != computed.type) {
    throw InputError(fmt::format("it is declared as {}, but the graph computes {}",
                                 name_of(declared_type(declaration)), name_of(computed.type)));
  }
}

}  // namespace vnpu::compiler
