#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "compiler/analysis/assembly/assembly.hpp"
#include "compiler/analysis/assembly/directives.hpp"
#include "compiler/analysis/assembly/field_groups.hpp"
#include "compiler/analysis/assembly/statement.hpp"
#include "spec/commands/codec.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::size_t kDataLineBytes = 64;
constexpr std::size_t kShortCommandFields = 7;  // longer commands leave out their zeros

std::string value_text(std::int64_t value) { return std::to_string(value); }
std::string value_text(DataType type) { return name_of(type); }
std::string value_text(WeightFormat format) { return name_of(format); }
std::string value_text(const std::string& text) { return quote(text); }

template <typename Element>
std::string value_text(const std::vector<Element>& elements) {
  std::vector<std::string> parts;
  parts.reserve(elements.size());
  for (const Element& element : elements) {
    parts.push_back(value_text(element));
  }
  return "[" + join(parts, ",") + "]";
}

template <typename Record>
std::string directive_line(std::string line, Record record) {
  each_key(record, [&](const char* key, const auto& value) {
    line += fmt::format(" {}={}", key, value_text(value));
  });
  return line + "\n";
}

std::string header_text(const Program& program) {
  std::string text = fmt::format(".format version={}\n", kAssemblyVersion);
  text += directive_line(".hardware", program.fingerprint);
  for (const TensorInfo& input : program.inputs) {
    text += directive_line(".input", input);
  }
  for (const TensorInfo& output : program.outputs) {
    text += directive_line(".output", output);
  }
  text += directive_line(".memory", program.memory);
  if (program.cache.tensors > 0) {
    text += directive_line(".cache", program.cache);
  }
  text += directive_line(".notes", program.notes);
  if (!program.notes.range_loss.empty()) {
    text += fmt::format(".range_loss sentence={}\n", quote(program.notes.range_loss));
  }
  for (const SpillInfo& spill : program.notes.spills) {
    text += directive_line(".spill", spill);
  }
  for (const OptimisationInfo& optimisation : program.notes.optimisations) {
    text += directive_line(".optimisation", optimisation);
  }
  for (const PatternInfo& pattern : program.notes.patterns) {
    text += directive_line(".pattern", pattern);
  }
  for (const LayerInfo& layer : program.notes.layers) {
    text += directive_line(".layer", layer);
  }
  return text;
}

std::string hex_text(std::span<const std::uint8_t> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const std::uint8_t byte : bytes) {
    text += kDigits[byte / 16];
    text += kDigits[byte % 16];
  }
  return text;
}

void append_constants(const Program& program, Constants constants, std::string& text) {
  if (constants == Constants::omitted || program.constants.empty()) {
    if (program.constant_bytes != 0) {
      text += fmt::format("\n.absent_data bytes={}\n", program.constant_bytes);
    }
    return;
  }
  text += "\n";
  for (std::span rest(program.constants); !rest.empty();) {
    const std::size_t count = std::min(rest.size(), kDataLineBytes);
    text += ".data hex=" + hex_text(rest.first(count)) + "\n";
    rest = rest.subspan(count);
  }
}

bool holds_float_bits(const Command& command, std::string_view field) {
  if (command.opcode == Opcode::vector_step && field == "value") {
    const auto step = as<command::VectorStep>(command);
    return step.primitive == Primitive::constant && step.type == DataType::f32;
  }
  return command.opcode == Opcode::matrix_multiply && (field == "lowest" || field == "highest");
}

std::string operand_text(const Command& command, const FieldInfo& field, const Operand& operand) {
  const auto [constant, added] = operand;
  if (field.storage == Storage::enumeration && fits(field, constant)) {
    return field.enumeration->values[constant].name;
  }
  if (field.storage == Storage::scalar_register) {
    return fmt::format("r{}", constant);
  }
  if (added != 0) {
    return constant == 0 ? fmt::format("r{}", added) : fmt::format("r{}{:+}", added, constant);
  }
  const auto bits = static_cast<std::uint32_t>(constant);
  if (holds_float_bits(command, field.name) && bits == constant &&
      !std::isnan(std::bit_cast<float>(bits))) {
    return fmt::format("f32({})", std::bit_cast<float>(bits));
  }
  return std::to_string(constant);
}

/// `target_label`, unless empty, stands for a branch's distance.
std::string command_text(const Command& command, const std::string& target_label) {
  const CommandInfo& info = info_of(command.opcode);
  std::string line = info.name;
  for (const FieldGroup& group : field_groups(info)) {
    const FieldInfo& field = info.fields[group.first];
    std::size_t shown = group.count;
    while (shown > 0 && command.fields[group.first + shown - 1] == Operand{}) {
      --shown;
    }
    if (shown == 0 && info.fields.size() > kShortCommandFields && takes_register(field)) {
      continue;
    }
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < std::max<std::size_t>(shown, 1); ++i) {
      parts.push_back(operand_text(command, field, command.fields[group.first + i]));
    }
    if (group.name == "distance" && !target_label.empty()) {
      parts = {target_label};
    }
    line += group.count > 1 ? fmt::format(" {}=[{}]", group.name, join(parts, ","))
                            : fmt::format(" {}={}", group.name, parts.front());
  }
  return line;
}

std::string label_at(std::int64_t offset) { return fmt::format("at_{:x}", offset); }

class StreamPrinter {
 public:
  explicit StreamPrinter(const Program& program) : program_(program) {
    std::set<std::int64_t> targets;
    std::vector<std::int64_t> starts;
    each_command([&](std::int64_t offset, const Decoded& decoded) {
      starts.push_back(offset);
      if (const auto target = branch_target(offset, decoded)) {
        targets.insert(*target);
      }
    });
    std::ranges::set_intersection(targets, starts, std::inserter(labels_, labels_.end()));
  }

  void append_to(std::string& text) {
    each_command([&](std::int64_t offset, const Decoded& decoded) {
      append_spans(offset, offset, text);
      if (labels_.contains(offset)) {
        text += label_at(offset) + ":\n";
      }
      if (!decoded.error.empty()) {
        const auto bytes = std::span(program_.commands).subspan(offset, decoded.bytes);
        text +=
            fmt::format("  .raw hex={}  ; 0x{:x}: {}\n", hex_text(bytes), offset, decoded.error);
        return;
      }
      const auto target = branch_target(offset, decoded);
      const std::string label = target && labels_.contains(*target) ? label_at(*target) : "";
      text += fmt::format("  {}  ; 0x{:x}\n", command_text(decoded.command, label), offset);
    });
    append_spans(std::ssize(program_.commands), std::numeric_limits<std::int64_t>::max(), text);
  }

 private:
  /// What does not decode is passed over a word at a time.
  template <typename Visit>
  void each_command(Visit visit) const {
    for (std::int64_t offset = 0; offset < std::ssize(program_.commands);) {
      const auto rest = std::span(program_.commands).subspan(offset);
      Decoded decoded = decode(rest);
      if (!decoded.error.empty()) {
        decoded.bytes = std::min<std::int64_t>(kCommandAlignment, std::ssize(rest));
      }
      visit(offset, decoded);
      offset += decoded.bytes;
    }
  }

  static std::optional<std::int64_t> branch_target(std::int64_t offset, const Decoded& decoded) {
    if (!decoded.error.empty() || decoded.command.opcode != Opcode::branch) {
      return std::nullopt;
    }
    const Operand distance = as<command::BranchOf<Operand>>(decoded.command).distance;
    return distance.scalar_register == 0 ? std::optional(offset + distance.constant) : std::nullopt;
  }

  void append_spans(std::int64_t offset, std::int64_t last_offset, std::string& text) {
    const ProgramNotes& notes = program_.notes;
    for (; next_span_ < notes.spans.size() && notes.spans[next_span_].offset <= last_offset;
         ++next_span_) {
      const LayerSpan& span = notes.spans[next_span_];
      text += fmt::format("\n.span layer={}", span.layer);
      if (span.offset != offset) {
        text += fmt::format(" offset={}", span.offset);
      }
      if (span.layer >= 0 && span.layer < std::ssize(notes.layers)) {
        const LayerInfo& layer = notes.layers[span.layer];
        text += fmt::format("  ; {}, nodes {}", quote(layer.name), value_text(layer.onnx_nodes));
      }
      text += "\n";
    }
  }

  const Program& program_;
  std::set<std::int64_t> labels_;
  std::size_t next_span_ = 0;
};

}  // namespace

std::string disassemble(const Command& command) { return command_text(command, ""); }

std::string disassemble(const Program& program, Constants constants) {
  std::string text = header_text(program);
  StreamPrinter(program).append_to(text);
  append_constants(program, constants, text);
  return text;
}

}  // namespace vnpu::compiler
