#include "compiler/frontend/onnx/node_translator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/frontend/onnx/limits.hpp"
#include "onnx-ml.pb.h"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

/// The faults are recorded already, against the subgraph's own nodes.
class RefusedSubgraph : public InputError {
 public:
  RefusedSubgraph() : InputError("its subgraph is refused") {}
};

bool has_subgraph(const onnx::NodeProto& node) {
  return std::ranges::any_of(node.attribute(), &onnx::AttributeProto::has_g);
}

std::string place_in(const onnx::AttributeProto& attribute, const std::string& owner,
                     const std::string& outer_place) {
  return fmt::format(" in {} of '{}'{}", attribute.name(), owner, outer_place);
}

int first_input_rank(const onnx::GraphProto& graph) {
  return graph.input().empty() ? 0 : graph.input(0).type().tensor_type().shape().dim_size();
}

const onnx::TensorProto* elements_of(const onnx::TensorProto* proto) { return proto; }
const onnx::TensorProto* elements_of(const onnx::SparseTensorProto* proto) {
  return &proto->values();
}

}  // namespace

NodeTranslator::NodeTranslator(GraphBuilder& builder, TensorReader& reader, std::int64_t opset,
                               Hooks hooks)
    : builder_(builder),
      reader_(reader),
      opset_(opset),
      hooks_(std::move(hooks)),
      operators_(std::make_shared<std::map<std::string, std::string>>()) {
  builder.graph().onnx_operators = operators_;
}

void NodeTranslator::define(const std::string& name, NameBinding binding) {
  if (scopes_.size() == 1) {
    hooks_.on_define(name, binding);
    name_counts_.emplace(name, 1);
  }
  if (!scopes_.back().names.emplace(name, std::move(binding)).second) {
    throw InputError(fmt::format("tensor '{}' is defined twice", name));
  }
}

const NameBinding* NodeTranslator::lookup(std::string_view name) const {
  const std::string key(name);
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->names.find(key); found != scope->names.end()) {
      return &found->second;
    }
  }
  return nullptr;
}

const NameBinding& NodeTranslator::find(std::string_view name) const {
  if (const NameBinding* binding = lookup(name)) {
    return *binding;
  }
  std::vector<std::string> names;
  for (const auto& [known, binding] : scopes_.front().names) {
    names.push_back(known);
  }
  std::ranges::sort(names);
  throw InputError(fmt::format("no node, input or initialiser gives tensor '{}'{}", name,
                               did_you_mean(name, names)));
}

/// An unsupported element type counts against the constant's readers; damaged data ends the import.
template <typename Proto>
const NameBinding& NodeTranslator::constant_for(Proto& proto) {
  if (!constants_.contains(&proto)) {
    const std::optional<std::string> objection = objection_to_type(*elements_of(&proto));
    constants_.emplace(&proto, objection ? NameBinding{.objection = *objection}
                                         : NameBinding{builder_.add(reader_.read(proto))});
  }
  return constants_.at(&proto);
}

void NodeTranslator::add_initialisers(onnx::GraphProto& graph) {
  for (onnx::TensorProto& initialiser : *graph.mutable_initializer()) {
    define(initialiser.name(), constant_for(initialiser));
  }
  for (onnx::SparseTensorProto& initialiser : *graph.mutable_sparse_initializer()) {
    define(initialiser.values().name(), constant_for(initialiser));
  }
}

NodeTranslator::GraphPlan NodeTranslator::plan_for(const onnx::GraphProto& graph,
                                                   std::vector<SurveyedNode> nodes) {
  GraphPlan plan{.nodes = std::move(nodes)};
  for (const SurveyedNode& node : plan.nodes) {
    plan.read_names.insert(node.reads.begin(), node.reads.end());
  }
  for (const auto* declarations : {&graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& declaration : *declarations) {
      plan.declarations.emplace(declaration.name(), &declaration);
    }
  }
  return plan;
}

void NodeTranslator::add_nodes(onnx::GraphProto& graph, std::vector<SurveyedNode> nodes,
                               const std::vector<std::string>& wanted) {
  GraphPlan plan = plan_for(graph, std::move(nodes));
  plan.read_names.insert(wanted.begin(), wanted.end());
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& name : node.output()) {
      name_counts_.emplace(name, 1);
    }
  }
  for (const SurveyedNode& node : plan.nodes) {
    owner_ = node.index;
    add_node(graph, node, plan);
  }
}

void NodeTranslator::require_room_to_unroll(std::int64_t nodes, std::int64_t trips) const {
  if (trips > (kUnrollingLimit - unrolled_nodes_) / std::max<std::int64_t>(nodes, 1)) {
    throw InputError(fmt::format(
        "loops are unrolled, and {} would take the model past the limit of {} repeated nodes",
        trips > 1 ? fmt::format("{} more trips", format_count(trips)) : "another trip",
        format_count(kUnrollingLimit)));
  }
}

/// It sees the tensors around it, but they do not see its own.
std::vector<TensorId> NodeTranslator::add_subgraph(onnx::GraphProto& graph,
                                                   const std::string& place,
                                                   const std::vector<TensorId>& inputs) {
  // Old models list a graph's initialisers after its inputs.
  require_valid(
      std::ssize(inputs) <= graph.input_size() &&
          std::ssize(inputs) >= graph.input_size() - graph.initializer_size(),
      fmt::format("its subgraph must have {} inputs, not {}", inputs.size(), graph.input_size()));
  if (subgraphs_.contains(&graph)) {
    require_room_to_unroll(graph.node_size(), 1);
    unrolled_nodes_ += std::max(graph.node_size(), 1);
  } else {
    GraphPlan plan = plan_for(graph, topological_order(graph));
    for (const onnx::ValueInfoProto& output : graph.output()) {
      plan.read_names.insert(output.name());
    }
    subgraphs_.emplace(&graph, std::move(plan));
  }
  GraphPlan& plan = subgraphs_.at(&graph);

  struct InnerScope {
    NodeTranslator& translator;
    std::string owner = translator.builder_.node_name();
    ~InnerScope() {
      translator.scopes_.pop_back();
      translator.builder_.begin_node(std::move(owner));
    }
  };
  scopes_.push_back({place});
  const InnerScope inner{*this};
  for (int index = 0; index < std::ssize(inputs); ++index) {
    const TensorId id = inputs[index];
    define(graph.input(index).name(),
           {.id = id, .varies = GraphBuilder::is_sequence(id) || !builder_.is_static(id)});
  }
  add_initialisers(graph);
  const std::size_t earlier_faults = faults_.size();
  for (const SurveyedNode& node : plan.nodes) {
    add_node(graph, node, plan);
  }
  std::vector<TensorId> results;
  for (const onnx::ValueInfoProto& output : graph.output()) {
    const NameBinding& result = find(output.name());
    require_valid(result.objection.empty(), result.objection);
    if (result.id == kOmitted || result.is_lost) {
      throw RefusedSubgraph();
    }
    results.push_back(result.id);
  }
  faults_.resize(earlier_faults);  // no result needs those nodes
  return results;
}

void NodeTranslator::add_node(onnx::GraphProto& graph, const SurveyedNode& surveyed,
                              GraphPlan& plan) {
  onnx::NodeProto& proto = *graph.mutable_node(surveyed.index);
  const std::string name = node_name(proto, surveyed.index);
  const std::string& place = scopes_.back().place;
  std::optional<std::string> objection = objection_to(proto);
  bool has_shapes = true;
  // A refused node that reads nothing, such as RandomNormal, is not a constant.
  NameBinding common{.varies = objection && surveyed.reads.empty()};
  for (const std::string_view read : surveyed.reads) {
    if (lookup(read) == nullptr) {
      with_context(fmt::format("node '{}' ({})", name, proto.op_type()),
                   [&] { return find(read); });
    }
    const NameBinding& input = find(read);
    has_shapes &= input.id != kOmitted;
    common.varies |= input.varies && proto.op_type() != "Shape" && proto.op_type() != "Size";
    // A lost outer tensor counts against the subgraph's owner, which has it among its own reads.
    common.is_lost |= input.is_lost && scopes_.back().names.contains(std::string(read));
    if (!objection && !input.objection.empty()) {
      objection = input.objection;
    }
  }
  if (!objection && !has_shapes && common.varies) {
    objection = objection_to_data(proto);
  }

  std::vector<TensorId> results;
  if (objection || !has_shapes) {
    if (objection) {
      blame(proto, name, place, *objection);
    } else if (scopes_.size() == 1) {
      unchecked_.insert(surveyed.index);
    }
    survey_subgraphs(proto, name, place);
  } else {
    const bool may_repeat = scopes_.size() > 1 && !has_subgraph(proto);
    results = try_import(proto, name, may_repeat ? &plan.last_imports[surveyed.index] : nullptr);
  }

  for (int index = 0; index < proto.output_size(); ++index) {
    const std::string& output = proto.output(index);
    if (output.empty()) {
      continue;
    }
    NameBinding binding = common;
    binding.id = results.empty() ? kOmitted : results[index];
    binding.is_lost |= binding.id == kOmitted;
    if (binding.id == kOmitted && !results.empty() && plan.read_names.contains(output)) {
      blame(proto, name, place,
            fmt::format("its output {}, '{}', is not supported. {}", index, output,
                        onnx_operators().at(operator_name(proto)).constraint));
    }
    if (binding.id == kOmitted && common.varies && plan.declarations.contains(output)) {
      if (const std::optional<Tensor> stand_in = hooks_.declared(*plan.declarations[output])) {
        binding.id = builder_.add(*stand_in);
      }
    }
    define(output, std::move(binding));
  }
}

/// Empty if the node is refused.
std::vector<TensorId> NodeTranslator::try_import(onnx::NodeProto& proto, const std::string& name,
                                                 LastImport* last) {
  const std::size_t earlier_faults = faults_.size();
  try {
    std::vector<TensorId> results = import_node(proto, name, last);
    faults_.resize(earlier_faults);  // of a branch that is not taken
    return results;
  } catch (const RefusedSubgraph&) {
    return {};
  } catch (const UnreadableTensor&) {
    throw;
  } catch (const InputError& error) {
    if (faults_.size() == earlier_faults) {
      survey_subgraphs(proto, name, scopes_.back().place);
    }
    blame(proto, name, scopes_.back().place, error.what());
    faults_.back().needs_input_value = dynamic_cast<const InputValueNeeded*>(&error) != nullptr;
    return {};
  }
}

/// A node of a loop's body whose inputs are those of its `last` import is not imported again.
std::vector<TensorId> NodeTranslator::import_node(onnx::NodeProto& proto, const std::string& name,
                                                  LastImport* last) {
  OnnxNode node{builder_, onnx_operators().at(operator_name(proto)), opset_};
  for (const std::string& input : proto.input()) {
    node.inputs.push_back(input.empty() ? kOmitted : find(input).id);
    if (GraphBuilder::is_sequence(node.inputs.back()) && !node.definition.takes_sequences) {
      throw InputError(fmt::format("'{}' is a sequence, where only a tensor is supported", input));
    }
  }
  const std::vector<TensorId> inputs = node.inputs;
  if (last != nullptr && !last->outputs.empty() && last->inputs == inputs) {
    return last->outputs;
  }
  builder_.begin_node(name);
  operators_->emplace(name, proto.op_type());
  const auto first_new = static_cast<TensorId>(builder_.graph().tensors.size());
  node.outputs.assign(proto.output_size(), kOmitted);
  for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
    node.attributes[attribute.name()] = decode(attribute, name);
  }
  node.definition.import(node);
  name_results(proto, node.outputs, first_new);
  if (last != nullptr) {
    *last = {inputs, node.outputs};
  }
  return std::move(node.outputs);
}

/// Each name of the top-level graph gets a tensor of its own. A subgraph's names that repeat are
/// numbered.
void NodeTranslator::name_results(const onnx::NodeProto& proto, std::vector<TensorId>& results,
                                  TensorId first_new) {
  std::unordered_set<TensorId> named;
  for (int index = 0; index < proto.output_size(); ++index) {
    TensorId& id = results[index];
    std::string name = proto.output(index);
    if (name.empty() || id == kOmitted || GraphBuilder::is_sequence(id)) {
      continue;
    }
    const bool has_name = id < first_new || !named.insert(id).second;
    if (scopes_.size() > 1) {
      if (has_name) {
        continue;
      }
      const int count = ++name_counts_[name];
      name += count > 1 ? fmt::format("#{}", count) : "";
    } else if (has_name) {
      id = builder_.emit(Reshape{}, {id}, builder_.type(id), builder_.shape(id));
    }
    builder_.graph().tensors[id].name = std::move(name);
  }
}

Attribute NodeTranslator::decode(onnx::AttributeProto& proto, const std::string& owner) {
  using Type = onnx::AttributeProto;
  if (proto.has_t() || proto.has_sparse_tensor()) {
    if (!tensor_attributes_.contains(&proto)) {
      const std::optional<std::string> objection =
          objection_to_type(proto.has_t() ? proto.t() : proto.sparse_tensor().values());
      require_valid(!objection, objection.value_or(""));
      tensor_attributes_.emplace(&proto, proto.has_t()
                                             ? reader_.read(*proto.mutable_t())
                                             : reader_.read(*proto.mutable_sparse_tensor()));
    }
    return tensor_attributes_.at(&proto);
  }
  if (proto.has_g()) {
    return Subgraph{
        .import =
            [this, &proto, place = place_in(proto, owner, scopes_.back().place)](
                const auto& inputs) { return add_subgraph(*proto.mutable_g(), place, inputs); },
        .require_room =
            [this, &proto](auto trips) { require_room_to_unroll(proto.g().node_size(), trips); },
        .first_input_rank = first_input_rank(proto.g())};
  }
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

/// Blames the inner nodes that would be refused whatever their shapes.
void NodeTranslator::survey_subgraphs(const onnx::NodeProto& proto, const std::string& name,
                                      const std::string& place) {
  for (const onnx::AttributeProto& attribute : proto.attribute()) {
    int position = 0;
    for (const onnx::NodeProto& inner : attribute.g().node()) {
      const std::string inner_name = node_name(inner, position++);
      const std::string inner_place = place_in(attribute, name, place);
      std::optional<std::string> objection = objection_to(inner);
      if (objection = objection ? objection : objection_to_data(inner); objection) {
        blame(inner, inner_name, inner_place, *objection);
      }
      survey_subgraphs(inner, inner_name, inner_place);
    }
  }
}

void NodeTranslator::blame(const onnx::NodeProto& proto, const std::string& name,
                           const std::string& place, std::string reason) {
  faults_.push_back({owner_, name, operator_name(proto), place, std::move(reason)});
}

}  // namespace vnpu::compiler
