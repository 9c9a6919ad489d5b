#include "compiler/frontend/onnx/translator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <unordered_set>
#include <utility>

#include "compiler/frontend/onnx/cut.hpp"
#include "compiler/frontend/onnx/functions.hpp"
#include "compiler/frontend/onnx/node_translator.hpp"
#include "compiler/frontend/onnx/refusal.hpp"
#include "compiler/frontend/onnx/signature.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "onnx-ml.pb.h"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

const onnx::ValueInfoProto* declaration_in(
    const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& list, const std::string& name) {
  const auto found = std::ranges::find(list, name, &onnx::ValueInfoProto::name);
  return found == list.end() ? nullptr : &*found;
}

/// Gives a model's nodes their inputs and takes their outputs. The nodes before a cut are
/// translated too, since that gives the shapes at the cut; their faults do not count.
class ModelTranslator {
 public:
  ModelTranslator(onnx::ModelProto& model, const std::string& path, const ImportOptions& options,
                  Graph& graph)
      : owners_(inline_functions(model)),
        proto_(*model.mutable_graph()),
        options_(options),
        graph_(graph),
        reader_(graph, path, options.allow_absent_data),
        builder_(graph, options.inputs, options.keeps_branches),
        nodes_(builder_, reader_, supported_opset(model),
               {.declared = [this](const auto& info) { return shapes_->as_declared(info); },
                .on_define = [this](const auto& name, auto& binding) { cut_at(name, binding); }}) {}

  void translate(const std::vector<Tensor>& constants) {
    const ModelCut given = checked_cut(proto_, options_.cut, constants);
    is_cut_ = !given.empty();
    choose_ends(given, constants);
    for (const Tensor& constant : constants) {
      nodes_.define(constant.name, {builder_.add(constant)});
    }
    nodes_.add_initialisers(proto_);
    for (const onnx::ValueInfoProto* input : inputs_) {
      nodes_.define(input->name(), add_input(*input));
    }

    std::vector<SurveyedNode> order = topological_order(proto_);
    ModelCut wanted = ends_;
    wanted.to.insert(wanted.to.end(), options_.extra_outputs.begin(), options_.extra_outputs.end());
    const std::vector<SurveyedNode> needed = nodes_within(proto_, order, wanted);
    std::vector<std::string> translated = wanted.to;
    translated.insert(translated.end(), ends_.from.begin(), ends_.from.end());
    nodes_.add_nodes(proto_,
                     is_cut_ ? nodes_within(proto_, std::move(order), {.to = translated}) : order,
                     wanted.to);

    Refusal refusal = faults_within(needed, wanted.to);
    if (!add_outputs(refusal) || !refusal.signature.empty()) {
      add_suggestion(needed, refusal);
      raise_refusal(refusal, owners_);
    }
    if (is_cut_) {
      drop_unused_inputs();
    }
    note_weights_among_inputs(needed);
  }

 private:
  /// An input that has an initialiser is a constant.
  void choose_ends(const ModelCut& given, const std::vector<Tensor>& constants) {
    std::unordered_set<std::string> initialised = initialiser_names(proto_);
    for (const Tensor& constant : constants) {
      initialised.insert(constant.name);
    }
    for (const onnx::ValueInfoProto& input : proto_.input()) {
      if (!initialised.contains(input.name())) {
        inputs_.push_back(&input);
      }
    }
    std::vector<const onnx::ValueInfoProto*> declarations = inputs_;
    for (const std::string& name : given.from) {
      if (!initialised.contains(name) && declaration_in(proto_.input(), name) != nullptr) {
        continue;
      }
      ends_.from.push_back(name);
      onnx::ValueInfoProto& start = starts_[name];
      for (const auto* list : {&proto_.output(), &proto_.value_info()}) {
        if (const onnx::ValueInfoProto* declared = declaration_in(*list, name)) {
          start = *declared;
        }
      }
      start.set_name(name);
      declarations.push_back(&start);
    }
    shapes_.emplace(declarations, options_, graph_.assumptions);
    ends_.to = given.to;
    if (given.to.empty()) {
      for (const onnx::ValueInfoProto& output : proto_.output()) {
        ends_.to.push_back(output.name());
      }
    }
    require_valid(!ends_.to.empty(), "its graph has no outputs");
  }

  /// An input with no elements is a constant.
  NameBinding add_input(Tensor input) {
    if (element_count(input.shape) == 0) {
      input.is_constant = true;
      input.data = std::make_shared<Bytes>();
      graph_.bound_inputs.push_back(input.name);
    }
    const TensorId id = builder_.add(input);
    graph_.inputs.insert(graph_.inputs.end(), input.is_constant ? 0 : 1, id);
    return {.id = id, .varies = !input.is_constant};
  }

  NameBinding add_input(const onnx::ValueInfoProto& declaration) {
    const std::string& name = declaration.name();
    if (declaration.type().has_optional_type() && !options_.inputs.contains(name) &&
        !options_.shapes.contains(name)) {
      graph_.assumptions.push_back(
          fmt::format("The optional input '{}' was not given, so it is taken to be empty.", name));
      return {kEmptyOptional};
    }
    try {
      return add_input(shapes_->resolve(declaration));
    } catch (const OpenDimensions& open) {
      input_faults_.push_back(
          {name, fmt::format("input '{}': {}", name, open.what()), open.remedies});
      return {.varies = true, .is_lost = true};
    } catch (const InputError& error) {
      input_faults_.push_back({name, fmt::format("input '{}': {}", name, error.what())});
      return {.varies = true, .is_lost = true, .objection = input_faults_.back().complaint};
    }
  }

  /// Makes a tensor of --from an input, with the type and shape that the nodes before it give.
  void cut_at(const std::string& name, NameBinding& binding) {
    const auto start = starts_.find(name);
    if (start == starts_.end()) {
      return;
    }
    require_valid(!GraphBuilder::is_sequence(binding.id),
                  fmt::format("--from takes a tensor, but '{}' is a sequence", name));
    if (binding.id == kOmitted) {
      binding = add_input(start->second);
      return;
    }
    // Later nodes may have read shapes from before the cut, so this one cannot change alone.
    const Shape shape = builder_.shape(binding.id);
    if (options_.shapes.contains(name) && options_.shapes.at(name) != shape) {
      throw InputError(fmt::format(
          "the nodes before '{}' make it {}, not {}; give --shape or --dim for the model's inputs",
          name, format_shape(shape), format_shape(options_.shapes.at(name))));
    }
    binding = add_input(Tensor{name, builder_.type(binding.id), shape});
  }

  /// Without a cut that is all of them, although they matter only if an output is lost.
  [[nodiscard]] Refusal faults_within(const std::vector<SurveyedNode>& needed,
                                      const std::vector<std::string>& outputs) const {
    Refusal refusal;
    std::unordered_set<int> indices;
    std::unordered_set<std::string_view> names(outputs.begin(), outputs.end());
    for (const SurveyedNode& node : needed) {
      indices.insert(node.index);
      names.insert(node.reads.begin(), node.reads.end());
      refusal.unchecked_nodes += nodes_.unchecked().contains(node.index) ? 1 : 0;
    }
    std::unordered_set<std::string_view> reasons;
    for (const NodeFault& fault : nodes_.faults()) {
      if (indices.contains(fault.owner)) {
        reasons.insert(fault.reason);
      }
      if (!is_cut_ || indices.contains(fault.owner)) {
        refusal.nodes.push_back(fault);
      }
    }
    for (const SignatureFault& fault : input_faults_) {
      if ((!is_cut_ || names.contains(fault.tensor)) && !reasons.contains(fault.complaint)) {
        refusal.signature.push_back(fault);
      }
    }
    return refusal;
  }

  /// Returns whether all are there.
  bool add_outputs(Refusal& refusal) {
    std::map<std::string_view, const onnx::ValueInfoProto*> declarations;
    for (const onnx::ValueInfoProto& output : proto_.output()) {
      declarations.emplace(output.name(), &output);
    }
    bool is_whole = true;
    for (const std::string& name : ends_.to) {
      is_whole &= add_output(name, declarations[name], refusal);
    }
    for (const std::string& name : options_.extra_outputs) {
      if (std::ranges::count(graph_.outputs, nodes_.find(name).id) == 0) {
        is_whole &= add_output(name, nullptr, refusal);
        if (options_.on_extra_output) {
          options_.on_extra_output(name);
        }
      }
    }
    return is_whole;
  }

  bool add_output(const std::string& name, const onnx::ValueInfoProto* declaration,
                  Refusal& refusal) {
    const NameBinding& output = nodes_.find(name);
    if (output.is_lost) {
      return false;
    }
    try {
      require_valid(output.objection.empty(), output.objection);
      require_valid(output.id != kEmptyOptional, "it is an empty optional, which is not supported");
      require_valid(!GraphBuilder::is_sequence(output.id),
                    "it is a sequence, where only a tensor is supported");
      if (declaration != nullptr) {
        check_output_type(*declaration, graph_.tensors[output.id]);
      }
    } catch (const InputError& error) {
      blame_output(name, fmt::format("output '{}': {}", name, error.what()), refusal);
      return false;
    }
    graph_.outputs.push_back(output.id);
    return true;
  }

  /// The fault is that of the output's node, if it has one.
  void blame_output(const std::string& name, const std::string& complaint, Refusal& refusal) const {
    for (int index = 0; index < proto_.node_size(); ++index) {
      const onnx::NodeProto& node = proto_.node(index);
      if (std::ranges::count(node.output(), name) > 0) {
        refusal.nodes.push_back(
            {index, node_name(node, index), operator_name(node), "", complaint});
        return;
      }
    }
    refusal.signature.push_back({name, complaint});
  }

  void add_suggestion(const std::vector<SurveyedNode>& needed, Refusal& refusal) const {
    std::set<int> refused;
    for (const NodeFault& fault : refusal.nodes) {
      refused.insert(fault.owner);
    }
    if (refused.empty()) {
      return;
    }
    refusal.suggestion = suggest_cut(proto_, needed, ends_, refused, [&](std::string_view name) {
      const NameBinding* binding = nodes_.lookup(name);
      return binding == nullptr ? TensorFacts{}
                                : TensorFacts{binding->varies, binding->id != kOmitted,
                                              GraphBuilder::is_sequence(binding->id)};
    });
    ModelCut& cut = refusal.suggestion.cut;
    if (options_.cut.to.empty() && !cut.from.empty() &&
        std::ranges::is_permutation(cut.to, ends_.to)) {
      cut.to.clear();
    }
  }

  /// PyTorch writes such a model with export_params=False.
  void note_weights_among_inputs(const std::vector<SurveyedNode>& nodes) {
    const std::unordered_set<TensorId> inputs(graph_.inputs.begin(), graph_.inputs.end());
    std::vector<std::string_view> weights;
    for (const SurveyedNode& surveyed : nodes) {
      const onnx::NodeProto& node = proto_.node(surveyed.index);
      if (node.op_type() == "Conv" && inputs.contains(nodes_.find(node.input(1)).id)) {
        weights.push_back(node.input(1));
      }
    }
    if (!weights.empty()) {
      graph_.assumptions.push_back(fmt::format(
          "The weights of {} Conv, such as '{}', are inputs, which is much slower than constants; "
          "make them initialisers, which need no data in timing mode.",
          weights.size(), weights[0]));
    }
  }

  /// Leaves the tensors of --from, in its order, and then the model's inputs that are still read.
  void drop_unused_inputs() {
    std::vector<bool> is_read(graph_.tensors.size());
    for (const TensorId output : graph_.outputs) {
      is_read[output] = true;
    }
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      for (const TensorId input : node->inputs) {
        is_read[input] = is_read[input] || is_read[node->output];
      }
    }
    const std::unordered_set<TensorId> unbound(graph_.inputs.begin(), graph_.inputs.end());
    graph_.inputs.clear();
    for (const std::string& name : ends_.from) {
      if (unbound.contains(nodes_.find(name).id)) {
        graph_.inputs.push_back(nodes_.find(name).id);
      }
    }
    for (const onnx::ValueInfoProto* input : inputs_) {
      const TensorId id = nodes_.find(input->name()).id;
      if (unbound.contains(id) && is_read[id]) {
        graph_.inputs.push_back(id);
        if (!ends_.from.empty()) {
          graph_.assumptions.push_back(
              fmt::format("The cut also reads input '{}', by a path past --from.", input->name()));
        }
      } else if ((id == kOmitted || unbound.contains(id)) && options_.on_unused_input) {
        options_.on_unused_input(input->name());
      }
    }
  }

  std::vector<RefusedNode> owners_;
  onnx::GraphProto& proto_;
  const ImportOptions& options_;
  Graph& graph_;
  TensorReader reader_;
  GraphBuilder builder_;
  NodeTranslator nodes_;
  bool is_cut_ = false;
  ModelCut ends_;  // the tensors that become inputs, and all the outputs
  std::vector<const onnx::ValueInfoProto*> inputs_;
  std::map<std::string, onnx::ValueInfoProto> starts_;  // what the file says of `ends_.from`
  std::optional<InputResolver> shapes_;
  std::vector<SignatureFault> input_faults_;
};

}  // namespace

void translate_model(onnx::ModelProto model, const std::string& path, const ImportOptions& options,
                     const std::vector<Tensor>& constants, Graph& graph) {
  ModelTranslator(model, path, options, graph).translate(constants);
}

}  // namespace vnpu::compiler
