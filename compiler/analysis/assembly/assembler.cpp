#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/analysis/assembly/assembly.hpp"
#include "compiler/analysis/assembly/directives.hpp"
#include "compiler/analysis/assembly/expression.hpp"
#include "compiler/analysis/assembly/field_groups.hpp"
#include "compiler/analysis/assembly/statement.hpp"
#include "spec/commands/codec.hpp"
#include "spec/commands/version.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kMaxRepeatedBytes = 256 * kMiB;

/// The position of `word` among the names of `entries`, in any letter case.
template <typename Entries>
std::size_t position_by_name(const Entries& entries, std::string_view word, std::string_view what) {
  const std::string wanted = to_lower(word);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (wanted == entries[i].name) {
      return i;
    }
  }
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto& entry : entries) {
    names.emplace_back(entry.name);
  }
  const std::string hint = did_you_mean(wanted, names);
  throw InputError(fmt::format("{} is not {}{}", quote(word), what,
                               hint.empty() && !names.empty() ? ": try " + join(names) : hint));
}

std::string_view only_item(const Argument& argument) {
  if (argument.items.size() != 1) {
    throw InputError(fmt::format("`{}` takes one value, not a list", argument.key));
  }
  return argument.items.front();
}

constexpr std::int64_t kUnstatedVersion = -1;

class Assembler {
 public:
  explicit Assembler(const Fingerprint& hardware) {
    program_.fingerprint = hardware;
    program_.fingerprint.command_set_version = kUnstatedVersion;
  }

  Program run(std::string_view text, std::int64_t& line) {
    each_statement(text, line, [this](const Statement& statement) { add(statement); });
    for (const Jump& jump : jumps_) {
      line = jump.line;
      patch(jump);
    }
    if (program_.fingerprint.command_set_version == kUnstatedVersion) {
      program_.fingerprint.command_set_version = version_needed(program_.commands);
    }
    if (!states_memory_) {
      program_.memory.peak_vtcm_bytes = program_.fingerprint.vtcm_bytes;
    }
    if (!program_.constants.empty()) {
      if (program_.constant_bytes != 0) {
        throw InputError("a program has either `.data` or `.absent_data`, not both");
      }
      program_.constant_bytes = std::ssize(program_.constants);
    }
    return std::move(program_);
  }

 private:
  struct Jump {
    std::int64_t line = 0;
    std::int64_t offset = 0;
    std::string_view label;
  };

  struct Directive {
    const char* name;
    void (Assembler::*read)(const Statement&);
  };

  void add(const Statement& statement) {
    static constexpr auto kDirectives = std::to_array<Directive>({
        {".data", &Assembler::read_data},
        {".absent_data", &Assembler::read_absent_data},
        {".define", &Assembler::read_define},
        {".format", &Assembler::read_format},
        {".hardware", &Assembler::read_hardware},
        {".input", &Assembler::read_input},
        {".output", &Assembler::read_output},
        {".memory", &Assembler::read_memory},
        {".notes", &Assembler::read_notes},
        {".range_loss", &Assembler::read_range_loss},
        {".cache", &Assembler::read_cache},
        {".pattern", &Assembler::read_pattern},
        {".spill", &Assembler::read_spill},
        {".optimisation", &Assembler::read_optimisation},
        {".layer", &Assembler::read_layer},
        {".span", &Assembler::read_span},
        {".raw", &Assembler::read_raw},
    });
    const std::string_view word = statement.word;
    if (word.ends_with(':')) {
      define(labels_, word.substr(0, word.size() - 1), std::ssize(program_.commands));
    } else if (word.starts_with('.')) {
      (this->*kDirectives[position_by_name(kDirectives, word, "a directive")].read)(statement);
    } else {
      add_command(command_table()[position_by_name(command_table(), word, "a command")], statement);
    }
  }

  static void define(Symbols& names, std::string_view name, Operand value) {
    if (!is_symbol_name(name)) {
      throw InputError(
          fmt::format("{} cannot be a name: use letters, digits and _, and not a register's name",
                      quote(name)));
    }
    if (!names.emplace(name, value).second) {
      throw InputError(fmt::format("`{}` is defined twice", name));
    }
  }

  void add_command(const CommandInfo& info, const Statement& statement) {
    const std::vector<FieldGroup>& groups = field_groups(info);
    const std::string what = fmt::format("a field of {}", info.name);
    Command command{.opcode = info.opcode};
    for (const Argument& argument : statement.arguments) {
      const FieldGroup& group = groups[position_by_name(groups, argument.key, what)];
      if (argument.items.size() > group.count) {
        throw InputError(fmt::format("`{}` has {} values, and takes at most {}", group.name,
                                     argument.items.size(), group.count));
      }
      std::size_t field = group.first;
      for (const std::string_view item : argument.items) {
        if (group.name == "distance" && is_symbol_name(item) && !symbols_.contains(item)) {
          jumps_.push_back({statement.line, std::ssize(program_.commands), item});
        } else {
          command.fields[field] = field_value(info.fields[field], item);
        }
        ++field;
      }
    }
    encode(command, program_.commands);
  }

  [[nodiscard]] Operand field_value(const FieldInfo& field, std::string_view item) const {
    if (field.storage == Storage::enumeration) {
      return enum_code(*field.enumeration, item);
    }
    const Operand operand = parse_operand(item, symbols_);
    if (field.storage != Storage::scalar_register) {
      return operand;
    }
    if (operand.constant != 0) {
      throw InputError(fmt::format("`{}` takes a register, such as r1", field.name));
    }
    return operand.scalar_register;
  }

  static std::int64_t enum_code(const EnumInfo& info, std::string_view item) {
    return static_cast<std::int64_t>(
        position_by_name(info.values, item, fmt::format("a value of {}", info.name)));
  }

  void patch(const Jump& jump) {
    const auto target = labels_.find(jump.label);
    if (target == labels_.end()) {
      throw InputError(fmt::format("there is no label `{}`", jump.label));
    }
    const auto place = std::span(program_.commands).subspan(jump.offset);
    auto branch = as<command::BranchOf<Operand>>(decode(place).command);
    branch.distance = target->second.constant - jump.offset;
    std::vector<std::uint8_t> bytes;
    encode(make_command(branch), bytes);
    std::ranges::copy(bytes, place.begin());
  }

  void parse(std::string_view item, bool& value) const {
    std::int64_t number = 0;
    parse(item, number);
    value = number != 0;
  }
  void parse(std::string_view item, std::int64_t& value) const {
    const Operand operand = parse_operand(item, symbols_);
    if (operand.scalar_register != 0) {
      throw InputError(fmt::format("a directive cannot use a register: {}", quote(item)));
    }
    value = operand.constant;
  }

  static void parse(std::string_view item, std::string& value) { value = unquote(item); }

  static void parse(std::string_view item, DataType& value) {
    const EnumInfo& types = *info_of(Opcode::load_scalar).fields.front().enumeration;
    value = static_cast<DataType>(enum_code(types, item));
  }

  static void parse(std::string_view item, WeightFormat& value) {
    const auto is_formats = [](const EnumInfo& info) {
      return std::string_view(info.name) == "WeightFormat";
    };
    value =
        static_cast<WeightFormat>(enum_code(*std::ranges::find_if(enum_table(), is_formats), item));
  }

  template <typename Value>
  void assign(const Argument& argument, Value& value) const {
    parse(only_item(argument), value);
  }

  template <typename Element>
  void assign(const Argument& argument, std::vector<Element>& values) const {
    values.clear();
    for (const std::string_view item : argument.items) {
      parse(item, values.emplace_back());
    }
  }

  /// `keys` calls its argument with the name and the variable of each key.
  template <typename Keys>
  void read_keys(const Statement& statement, Keys keys) const {
    std::vector<FieldGroup> known;
    keys([&](const char* key, const auto&) { known.push_back({key}); });
    for (const Argument& argument : statement.arguments) {
      const std::string_view wanted =
          known[position_by_name(known, argument.key, "a key of this directive")].name;
      keys([&](const char* key, auto& value) {
        if (key == wanted) {
          this->assign(argument, value);
        }
      });
    }
  }

  template <typename Record>
  void read_record(const Statement& statement, Record& record) const {
    read_keys(statement, [&](auto visit) { each_key(record, visit); });
  }

  void read_hardware(const Statement& line) { read_record(line, program_.fingerprint); }
  void read_input(const Statement& line) { read_record(line, program_.inputs.emplace_back()); }
  void read_output(const Statement& line) { read_record(line, program_.outputs.emplace_back()); }
  void read_notes(const Statement& line) { read_record(line, program_.notes); }
  void read_cache(const Statement& line) { read_record(line, program_.cache); }
  void read_pattern(const Statement& line) {
    read_record(line, program_.notes.patterns.emplace_back());
  }
  void read_spill(const Statement& line) {
    read_record(line, program_.notes.spills.emplace_back());
  }
  void read_optimisation(const Statement& line) {
    read_record(line, program_.notes.optimisations.emplace_back());
  }
  void read_layer(const Statement& line) {
    read_record(line, program_.notes.layers.emplace_back());
  }

  void read_memory(const Statement& statement) {
    if (!std::exchange(states_memory_, true)) {
      program_.memory.peak_vtcm_bytes = program_.fingerprint.vtcm_bytes;
    }
    read_record(statement, program_.memory);
  }

  void read_format(const Statement& statement) {
    std::int64_t version = kAssemblyVersion;
    read_keys(statement, [&](auto visit) { visit("version", version); });
    if (version != kAssemblyVersion) {
      throw InputError(fmt::format("this is assembly of version {}, and this vnpu reads version {}",
                                   version, kAssemblyVersion));
    }
  }

  void read_define(const Statement& statement) {
    for (const Argument& argument : statement.arguments) {
      define(symbols_, argument.key, parse_operand(only_item(argument), symbols_));
    }
  }

  void read_range_loss(const Statement& statement) {
    read_keys(statement, [&](auto visit) { visit("sentence", program_.notes.range_loss); });
  }

  void read_span(const Statement& statement) {
    LayerSpan& span = program_.notes.spans.emplace_back();
    span.offset = std::ssize(program_.commands);
    read_keys(statement, [&](auto visit) {
      visit("layer", span.layer);
      visit("offset", span.offset);
    });
  }

  void read_raw(const Statement& statement) {
    std::string hex;
    read_keys(statement, [&](auto visit) { visit("hex", hex); });
    std::ranges::copy(parse_hex(hex), std::back_inserter(program_.commands));
  }

  void read_absent_data(const Statement& statement) {
    read_keys(statement, [&](auto visit) { visit("bytes", program_.constant_bytes); });
  }

  void read_data(const Statement& statement) {
    std::string hex;
    std::vector<std::int64_t> words;
    std::int64_t repeat = 1;
    read_keys(statement, [&](auto visit) {
      visit("hex", hex);
      visit("words", words);
      visit("repeat", repeat);
    });
    std::vector<std::uint8_t> bytes = parse_hex(hex);
    for (const std::int64_t word : words) {
      if (word < range_of(DataType::i32).lowest || word > range_of(DataType::u32).highest) {
        throw InputError(fmt::format("{} does not fit a word of 32 bits", word));
      }
      for (int byte = 0; byte < size_of(DataType::u32); ++byte) {
        bytes.push_back(static_cast<std::uint8_t>(word >> (8 * byte)));
      }
    }
    append_data(bytes, repeat);
  }

  void append_data(const std::vector<std::uint8_t>& bytes, std::int64_t repeat) {
    if (bytes.empty() || repeat < 1) {
      throw InputError("`.data` needs `hex` or `words`, and a `repeat` of at least 1");
    }
    repeated_bytes_ = checked_add(repeated_bytes_, checked_multiply(repeat - 1, std::ssize(bytes)));
    if (repeated_bytes_ > kMaxRepeatedBytes) {
      throw InputError(fmt::format("`repeat` may add at most {} bytes in all", kMaxRepeatedBytes));
    }
    for (std::int64_t i = 0; i < repeat; ++i) {
      program_.constants.insert(program_.constants.end(), bytes.begin(), bytes.end());
    }
  }

  Program program_;
  Symbols symbols_;
  Symbols labels_;
  std::vector<Jump> jumps_;
  std::int64_t repeated_bytes_ = 0;
  bool states_memory_ = false;
};

}  // namespace

Program assemble(std::string_view text, const Fingerprint& hardware,
                 const std::string& source_name) {
  std::int64_t line = 1;
  try {
    return Assembler(hardware).run(text, line);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}:{}: {}", source_name, line, error.what()));
  }
}

}  // namespace vnpu::compiler
