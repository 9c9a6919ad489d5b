#include "compiler/frontend/onnx/attribute_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

/// Names are separated by spaces.
struct AttributeRule {
  const char* operators;
  const char* attributes;
  const char* text;  // the one value that is supported, or why there is no effect
};

constexpr AttributeRule kOnlyAtDefault[] = {
    {"com.microsoft.Attention", "do_rotary past_present_share_buffer", "0"},
    {"com.microsoft.GroupQueryAttention", "k_quant_type v_quant_type", "NONE"},
    {"com.microsoft.GroupQueryAttention", "qk_output sliding_window_cache", "0"},
    {"com.microsoft.MatMulNBits", "weight_prepacked", "0"},
    {"com.microsoft.MoE", "swiglu_limit_after_activation use_sparse_mixer", "0"},
    {"com.microsoft.RotaryEmbedding", "is_packed_batching", "0"},
    {"com.microsoft.RotaryEmbedding", "scale", "1"},
};

constexpr AttributeRule kWithoutEffect[] = {
    {"Add And Div Equal Gemm Greater Less Mul Or Pow Sub Xor", "broadcast",
     "it permits broadcasting, which is always permitted"},
    {"BatchNormalization Dropout", "is_test", "the model is run for inference"},
    {"Cast CastLike", "round_mode saturate", "they apply to 8-bit floats, which are refused"},
    {"Dropout", "ratio seed", "inference drops nothing"},
    {"GRU LSTM RNN", "output_sequence", "it says only whether an output may be left out"},
    {"Optional", "type", "an empty optional is never read, and a full one has its own type"},
    {"QuantizeLinear", "saturate", "it applies to 8-bit floats, which are refused"},
    {"SequenceEmpty", "dtype", "the tensors that are inserted have their own type"},
    {"TopK", "sorted", "0 permits any order, and the result is always sorted"},
    {"com.microsoft.Attention", "rotary_embedding_dim", "it applies with do_rotary"},
    {"com.microsoft.EmbedLayerNormalization", "mask_index_type", "it guides shape inference"},
    {"com.microsoft.GroupQueryAttention", "kv_cache_bit_width", "it applies to a quantised cache"},
    {"com.microsoft.MatMulNBits", "accuracy_level",
     "it permits narrower activations, which --precision chooses"},
};

/// None unless the rule is for this operator.
std::vector<std::string> ruled_attributes(const AttributeRule& rule, const std::string& name) {
  return std::ranges::count(split(rule.operators, ' '), name) > 0 ? split(rule.attributes, ' ')
                                                                  : std::vector<std::string>{};
}

std::string attribute_as_text(const OnnxNode& node, const std::string& name) {
  const Attribute& value = node.attributes.at(name);
  if (std::holds_alternative<std::string>(value)) {
    return std::get<std::string>(value);
  }
  return std::holds_alternative<float>(value) ? fmt::format("{:.9g}", node.real(name))
                                              : std::to_string(node.integer(name));
}

}  // namespace

OnnxOperator with_attribute_rules(OnnxOperator definition) {
  const auto accept = [&](const std::string& name) {
    definition.attributes += (definition.attributes.empty() ? "" : " ") + name;
  };
  for (const AttributeRule& rule : kWithoutEffect) {
    std::ranges::for_each(ruled_attributes(rule, definition.name), accept);
  }
  for (const AttributeRule& rule : kOnlyAtDefault) {
    for (const std::string& name : ruled_attributes(rule, definition.name)) {
      accept(name);
      definition.import = [import = definition.import, name, only = rule.text](OnnxNode& node) {
        const std::string given = node.has(name) ? attribute_as_text(node, name) : only;
        require_valid(given == only,
                      fmt::format("attribute '{}' is {}; only {} is supported", name, given, only));
        import(node);
      };
    }
  }
  return definition;
}

std::string attribute_documentation() {
  const auto rows = [](const auto& rules) {
    std::string text;
    for (const AttributeRule& rule : rules) {
      text += fmt::format("| {} | {} | {} |\n", fmt::join(split(rule.operators, ' '), ", "),
                          fmt::join(split(rule.attributes, ' '), ", "), rule.text);
    }
    return text;
  };
  return fmt::format(R"(
## Attributes

An attribute that an operator does not know is refused. These are accepted only at their defaults:

| operator | attributes | value |
| --- | --- | --- |
{}
These cannot change a result:

| operators | attributes | why |
| --- | --- | --- |
{}
Every other attribute is obeyed. Where `stash_type` or `softmax_precision` asks for another type than
f32, the step is still computed in f32, and the report says so.
)",
                     rows(kOnlyAtDefault), rows(kWithoutEffect));
}

}  // namespace vnpu::compiler
