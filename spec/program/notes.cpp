#include "spec/program/notes.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "spec/support/error.hpp"

namespace vnpu {
namespace {

using NotesJson = nlohmann::json;

/// Checks the type before any use, since copying deeply nested JSON would overflow the stack.
const NotesJson& list_at(const NotesJson& object, const char* key) {
  static const NotesJson empty = NotesJson::array();
  const NotesJson& list = object.contains(key) ? object.at(key) : empty;
  if (!list.is_array()) {
    throw InputError(std::string(key) + " is not a list");
  }
  return list;
}

std::int64_t count_at(const NotesJson& object, const char* key) {
  if (!object.contains(key)) {
    return 0;
  }
  const NotesJson& count = object.at(key);
  if (!count.is_number_unsigned() || count.get<std::int64_t>() < 0) {
    throw InputError(std::string(key) + " is not a whole number from 0 to 2^63 - 1");
  }
  return count.get<std::int64_t>();
}

template <typename Enumeration>
Enumeration value_named(const std::string& name, Enumeration last, const char* kind) {
  for (int code = 0; code <= static_cast<int>(last); ++code) {
    if (name == name_of(static_cast<Enumeration>(code))) {
      return static_cast<Enumeration>(code);
    }
  }
  throw InputError("'" + name + "' is not a " + kind);
}

LayerInfo layer_from_json(const NotesJson& layer) {
  return {.name = layer.value("name", ""),
          .onnx_nodes = list_at(layer, "onnx_nodes").get<std::vector<std::string>>(),
          .macs = count_at(layer, "macs"),
          .mac_type = value_named(layer.value("mac_type", "i8"), DataType::mask, "data type"),
          .weight_format = value_named(layer.value("weight_format", "plain"), WeightFormat::sparse,
                                       "weight format"),
          .split = layer.value("split", ""),
          .operator_type = layer.value("operator", ""),
          .operands = list_at(layer, "operands").get<std::vector<std::string>>(),
          .input_channels = count_at(layer, "input_channels"),
          .output_channels = count_at(layer, "output_channels"),
          .demand = {count_at(layer, "unavoidable_bytes"), count_at(layer, "vector_operations"),
                     count_at(layer, "vector_operation_bytes"),
                     count_at(layer, "vector_operand_bytes")},
          .result = layer.value("result", ""),
          .gives_scores = layer.value("gives_scores", false)};
}

/// What a layer lacks is left out.
NotesJson layer_to_json(const LayerInfo& layer) {
  NotesJson json = {{"name", layer.name},
                    {"onnx_nodes", layer.onnx_nodes},
                    {"macs", layer.macs},
                    {"mac_type", name_of(layer.mac_type)},
                    {"weight_format", name_of(layer.weight_format)}};
  const auto add = [&]<typename Value>(const char* key, const Value& value) {
    if (value != Value()) {
      json[key] = value;
    }
  };
  add("split", layer.split);
  add("operator", layer.operator_type);
  add("operands", layer.operands);
  add("input_channels", layer.input_channels);
  add("output_channels", layer.output_channels);
  add("unavoidable_bytes", layer.demand.unavoidable_bytes);
  add("vector_operations", layer.demand.vector_operations);
  add("vector_operation_bytes", layer.demand.vector_operation_bytes);
  add("vector_operand_bytes", layer.demand.vector_operand_bytes);
  add("result", layer.result);
  add("gives_scores", layer.gives_scores);
  return json;
}

void add_span(ProgramNotes& notes, const LayerSpan& span) {
  if (span.layer >= std::ssize(notes.layers)) {
    throw InputError("a span names layer " + std::to_string(span.layer) + ", but there are only " +
                     std::to_string(notes.layers.size()));
  }
  if (!notes.spans.empty() && span.offset < notes.spans.back().offset) {
    throw InputError("the span at offset " + std::to_string(span.offset) + " is out of order");
  }
  notes.spans.push_back(span);
}

}  // namespace

std::string notes_to_json(const ProgramNotes& notes) {
  NotesJson root = {{"model_hash", notes.model_hash},
                    {"target", notes.target_name},
                    {"precision", notes.precision},
                    {"narrowings", notes.narrowings},
                    {"unavoidable_bytes", notes.unavoidable_bytes},
                    {"spill_free_vtcm_bytes", notes.spill_free_vtcm_bytes},
                    {"placement", notes.placement},
                    {"placed_bytes", notes.placed_bytes},
                    {"least_placed_bytes", notes.least_placed_bytes}};
  if (!notes.range_loss.empty()) {
    root["range_loss"] = notes.range_loss;
  }
  for (const SpillInfo& spill : notes.spills) {
    root["spills"].push_back(
        {{"tensor", spill.tensor}, {"bytes", spill.bytes}, {"reason", spill.reason}});
  }
  for (const auto& [name, enabled, effect] : notes.optimisations) {
    root["optimisations"].push_back({{"name", name}, {"enabled", enabled}, {"effect", effect}});
  }
  for (const auto& [kind, node, detail] : notes.patterns) {
    root["patterns"].push_back({{"kind", kind}, {"node", node}, {"detail", detail}});
  }
  for (const LayerInfo& layer : notes.layers) {
    root["layers"].push_back(layer_to_json(layer));
  }
  for (const LayerSpan& span : notes.spans) {
    root["spans"].push_back({{"offset", span.offset}, {"layer", span.layer}});
  }
  return root.dump(-1, ' ', false, NotesJson::error_handler_t::replace);
}

ProgramNotes notes_from_json(std::string_view text) {
  try {
    const NotesJson root = NotesJson::parse(text);
    ProgramNotes notes{.model_hash = root.value("model_hash", ""),
                       .target_name = root.value("target", ""),
                       .precision = root.value("precision", ""),
                       .narrowings = list_at(root, "narrowings").get<std::vector<std::string>>(),
                       .unavoidable_bytes = count_at(root, "unavoidable_bytes"),
                       .spill_free_vtcm_bytes = count_at(root, "spill_free_vtcm_bytes"),
                       .placement = root.value("placement", ""),
                       .placed_bytes = count_at(root, "placed_bytes"),
                       .least_placed_bytes = count_at(root, "least_placed_bytes"),
                       .range_loss = root.value("range_loss", "")};
    for (const NotesJson& spill : list_at(root, "spills")) {
      notes.spills.push_back(
          {spill.value("tensor", ""), count_at(spill, "bytes"), spill.value("reason", "")});
    }
    for (const NotesJson& entry : list_at(root, "optimisations")) {
      notes.optimisations.push_back(
          {entry.value("name", ""), entry.value("enabled", true), entry.value("effect", "")});
    }
    for (const NotesJson& entry : list_at(root, "patterns")) {
      notes.patterns.push_back(
          {entry.value("kind", ""), entry.value("node", ""), entry.value("detail", "")});
    }
    for (const NotesJson& layer : list_at(root, "layers")) {
      notes.layers.push_back(layer_from_json(layer));
    }
    for (const NotesJson& span : list_at(root, "spans")) {
      add_span(notes, {.offset = count_at(span, "offset"), .layer = count_at(span, "layer")});
    }
    return notes;
  } catch (const NotesJson::exception& error) {
    throw InputError(error.what());
  }
}

const LayerInfo* layer_at(const ProgramNotes& notes, std::int64_t offset) {
  const auto after = std::ranges::upper_bound(notes.spans, offset, {}, &LayerSpan::offset);
  return after == notes.spans.begin() ? nullptr : &notes.layers.at(std::prev(after)->layer);
}

std::size_t layer_index_at(const ProgramNotes& notes, std::int64_t offset) {
  const LayerInfo* layer = layer_at(notes, offset);
  return layer == nullptr ? 0 : layer - notes.layers.data();
}

void LayerFinder::find(std::int64_t offset) {
  const auto after = std::ranges::upper_bound(notes_.spans, offset, {}, &LayerSpan::offset);
  begin_ = after == notes_.spans.begin() ? 0 : std::prev(after)->offset;
  end_ = after == notes_.spans.end() ? std::numeric_limits<std::int64_t>::max() : after->offset;
  index_ = layer_index_at(notes_, offset);
}

}  // namespace vnpu
