#include "compiler/frontend/onnx/import.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "compiler/frontend/onnx/file_limits.hpp"
#include "compiler/frontend/onnx/functions.hpp"
#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operator.hpp"
#include "compiler/frontend/onnx/parsed_model.hpp"
#include "compiler/frontend/onnx/signature.hpp"
#include "compiler/frontend/onnx/survey.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/passes.hpp"
#include "onnx-ml.pb.h"
#include "spec/support/files.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

std::string sha256(const Bytes& bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(bytes.data(), bytes.size(), digest.data());
  std::string text = "sha256:";
  for (const unsigned char byte : digest) {
    text += fmt::format("{:02x}", byte);
  }
  return text;
}

onnx::ModelProto parse_model(const Bytes& bytes) {
  check_file_limits(bytes);
  onnx::ModelProto model;
  if (model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && model.has_graph()) {
    return model;
  }
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.starts_with("version https://git-lfs")) {
    throw InputError("it is a Git LFS pointer, not an ONNX model; run 'git lfs pull'");
  }
  throw InputError(bytes.empty() ? "it is empty, not an ONNX model"
                                 : "it is not an ONNX model, or it is truncated");
}

/// Turns each ONNX node into operations of the graph IR.
class Translator {
 public:
  Translator(Graph& graph, const std::string& path, const ImportOptions& options)
      : graph_(graph),
        options_(options),
        reader_(graph, path, options.allow_absent_data),
        builder_(graph, options.inputs) {
    graph.onnx_operators = operators_;
  }

  /// `constants` count as initialisers.
  void translate(onnx::ModelProto model, const std::vector<Tensor>& constants = {}) {
    inline_functions(model);
    onnx::GraphProto& proto = *model.mutable_graph();
    check_operators(proto);
    opset_ = supported_opset(model);
    require_valid(proto.output_size() > 0, "its graph has no outputs");
    for (const Tensor& constant : constants) {
      define(constant.name, builder_.add(constant));
    }
    add_initialisers(proto);
    add_inputs(proto);
    add_nodes(proto);
    for (const onnx::ValueInfoProto& output : proto.output()) {
      check_output_type(output, graph_.tensors[add_output(output.name())]);
    }
    for (const std::string& name : options_.extra_outputs) {
      if (std::ranges::find(graph_.outputs, find(name)) == graph_.outputs.end()) {
        add_output(name);
        if (options_.on_extra_output) {
          options_.on_extra_output(name);
        }
      }
    }
  }

 private:
  void add_initialisers(onnx::GraphProto& proto) {
    require_valid(proto.sparse_initializer_size() == 0, "sparse initialisers are not supported");
    for (onnx::TensorProto& initialiser : *proto.mutable_initializer()) {
      define(initialiser.name(), builder_.add(reader_.read(initialiser)));
    }
  }

  void add_nodes(onnx::GraphProto& proto) {
    for (const int index : topological_order(proto)) {
      const std::string name = node_name(proto, index);
      try {
        add_node(*proto.mutable_node(index), name);
      } catch (const InputError& error) {
        throw InputError(
            fmt::format("node '{}' ({}): {}", name, proto.node(index).op_type(), error.what()));
      }
    }
  }

  /// It sees the tensors around it, but they do not see its own.
  std::vector<TensorId> add_subgraph(onnx::GraphProto& proto) {
    check_operators(proto);
    require_valid(proto.input_size() == 0, "its subgraph must have no inputs");
    const std::string owner = builder_.node_name();
    const std::size_t outer_names = defined_.size();
    add_initialisers(proto);
    add_nodes(proto);
    std::vector<TensorId> results;
    for (const onnx::ValueInfoProto& output : proto.output()) {
      results.push_back(find_tensor(output.name()));
    }
    for (; defined_.size() > outer_names; defined_.pop_back()) {
      tensors_.erase(defined_.back());
    }
    builder_.begin_node(owner);
    return results;
  }

  void define(const std::string& name, TensorId tensor) {
    if (!tensors_.emplace(name, tensor).second) {
      throw InputError(fmt::format("tensor '{}' is defined twice", name));
    }
    defined_.push_back(name);
  }

  [[nodiscard]] TensorId find(const std::string& name) const {
    if (const auto refusal = refusals_.find(name); refusal != refusals_.end()) {
      throw InputError(refusal->second);
    }
    if (const auto found = tensors_.find(name); found != tensors_.end()) {
      return found->second;
    }
    std::vector<std::string> names;
    for (const auto& [known, tensor] : tensors_) {
      names.push_back(known);
    }
    std::ranges::sort(names);
    throw InputError(fmt::format("no node, input or initialiser gives tensor '{}'{}", name,
                                 did_you_mean(name, names)));
  }

  [[nodiscard]] TensorId find_tensor(const std::string& name) const {
    const TensorId found = find(name);
    require_valid(!GraphBuilder::is_sequence(found),
                  fmt::format("'{}' is a sequence, where only a tensor is supported", name));
    return found;
  }

  /// An input that has an initialiser is a constant, and so is one with no elements.
  void add_inputs(const onnx::GraphProto& proto) {
    std::vector<const onnx::ValueInfoProto*> declarations;
    for (const onnx::ValueInfoProto& input : proto.input()) {
      if (!tensors_.contains(input.name())) {
        declarations.push_back(&input);
      }
    }
    for (Tensor& input : resolve_inputs(declarations, options_, graph_.assumptions)) {
      if (element_count(input.shape) == 0) {
        input.is_constant = true;
        input.data = std::make_shared<Bytes>();
        graph_.bound_inputs.push_back(input.name);
      }
      const TensorId id = builder_.add(input);
      graph_.inputs.insert(graph_.inputs.end(), input.is_constant ? 0 : 1, id);
      define(input.name, id);
    }
  }

  TensorId add_output(const std::string& name) {
    const TensorId tensor = find_tensor(name);
    require_valid(element_count(builder_.shape(tensor)) > 0,
                  fmt::format("output '{}' has no elements, which is not supported", name));
    return graph_.outputs.emplace_back(tensor);
  }

  Attribute decode(onnx::AttributeProto& proto) {
    using Type = onnx::AttributeProto;
    if (proto.has_t()) return reader_.read(*proto.mutable_t());
    if (proto.has_g()) return Subgraph([this, &proto] { return add_subgraph(*proto.mutable_g()); });
    if (proto.strings_size() > 0) {
      return join(std::vector(proto.strings().begin(), proto.strings().end()), " ");
    }
    if (proto.type() == Type::INT || proto.has_i()) return proto.i();
    if (proto.type() == Type::FLOAT || proto.has_f()) return proto.f();
    if (proto.type() == Type::STRING || proto.has_s()) return proto.s();
    if (proto.type() == Type::INTS || proto.ints_size() > 0) {
      return Shape(proto.ints().begin(), proto.ints().end());
    }
    if (proto.type() == Type::FLOATS || proto.floats_size() > 0) {
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    }
    return {};
  }

  OnnxNode decode(onnx::NodeProto& proto) {
    const OnnxOperator& definition = onnx_operators().at(operator_name(proto));
    if (proto.input_size() < definition.least_inputs ||
        proto.input_size() > definition.most_inputs) {
      const bool too_few = proto.input_size() < definition.least_inputs;
      throw InputError(fmt::format("it has {} inputs, but takes at {} {}", proto.input_size(),
                                   too_few ? "least" : "most",
                                   too_few ? definition.least_inputs : definition.most_inputs));
    }
    require_valid(proto.output_size() > 0, "it has no outputs");
    OnnxNode node{builder_, definition, opset_};
    node.outputs.assign(proto.output_size(), kOmitted);
    for (const std::string& input : proto.input()) {
      node.inputs.push_back(input.empty()                ? kOmitted
                            : definition.takes_sequences ? find(input)
                                                         : find_tensor(input));
    }
    const std::vector<std::string> known = split(definition.attributes, ' ');
    for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
      if (std::ranges::find(known, attribute.name()) == known.end()) {
        throw InputError(fmt::format("attribute '{}' is not supported{}", attribute.name(),
                                     did_you_mean(attribute.name(), known)));
      }
      node.attributes[attribute.name()] = decode(attribute);
    }
    return node;
  }

  void add_node(onnx::NodeProto& proto, const std::string& name) {
    builder_.begin_node(name);
    operators_->emplace(name, proto.op_type());
    auto first_unnamed = static_cast<TensorId>(graph_.tensors.size());
    OnnxNode node = decode(proto);
    node.definition.import(node);
    for (int index = 0; index < proto.output_size(); ++index) {
      const std::string& output = proto.output(index);
      TensorId tensor = node.outputs[index];
      if (output.empty()) {
        continue;
      }
      if (tensor == kOmitted) {
        refusals_[output] = fmt::format("'{}', output {} of node '{}', is not supported. {}",
                                        output, index, name, node.definition.constraint);
        continue;
      }
      if (GraphBuilder::is_sequence(tensor)) {
        define(output, tensor);
        continue;
      }
      if (tensor < first_unnamed) {
        tensor = builder_.emit(Reshape{}, {tensor}, builder_.type(tensor), builder_.shape(tensor));
      } else {
        first_unnamed = tensor + 1;
      }
      graph_.tensors[tensor].name = output;
      define(output, tensor);
    }
  }

  Graph& graph_;
  const ImportOptions& options_;
  TensorReader reader_;
  GraphBuilder builder_;
  std::int64_t opset_ = 0;
  std::shared_ptr<std::map<std::string, std::string>> operators_ =
      std::make_shared<std::map<std::string, std::string>>();
  std::unordered_map<std::string, TensorId> tensors_;
  std::vector<std::string> defined_;                       // their names, in order
  std::unordered_map<std::string, std::string> refusals_;  // of outputs, raised only if one is used
};

}  // namespace

ParsedModel::ParsedModel(Bytes model, std::string path, bool allow_absent_data)
    : path_(std::move(path)),
      allow_absent_data_(allow_absent_data),
      start_{.model_hash = sha256(model)},
      proto_(std::make_unique<onnx::ModelProto>(parse_model(model))) {
  model = Bytes();
  TensorReader reader(start_, path_, allow_absent_data);
  for (onnx::TensorProto& initialiser : *proto_->mutable_graph()->mutable_initializer()) {
    initialisers_.push_back(reader.read(initialiser));
  }
  inputs_ = declared_inputs(proto_->graph());
  proto_->mutable_graph()->clear_initializer();
}

ParsedModel::~ParsedModel() = default;

Graph ParsedModel::translate(ImportOptions options, std::vector<Tensor> constants) const {
  Graph graph = start_;
  options.allow_absent_data = allow_absent_data_;
  constants.insert(constants.end(), initialisers_.begin(), initialisers_.end());
  Translator(graph, path_, options).translate(*proto_, constants);
  return graph;
}

Graph import_model(Bytes model, const std::string& path, const ImportOptions& options) try {
  Graph graph{.model_hash = sha256(model)};
  onnx::ModelProto proto = parse_model(model);
  model = Bytes();
  Translator(graph, path, options).translate(std::move(proto));
  optimise(graph, options.precision, options.optimisations, options.after_stage, options.keep_wide);
  return graph;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", path, error.what()));
}

Graph import_model(const std::string& path, const ImportOptions& options) {
  return import_model(read_file(path, kModelByteLimit), path, options);
}

}  // namespace vnpu::compiler
