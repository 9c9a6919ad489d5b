#include "testbench/harness/look_ahead.hpp"

#include <variant>
#include <vector>

#include "spec/commands/codec.hpp"
#include "spec/commands/scalar.hpp"

namespace vnpu::testbench {
namespace {

/// A run of commands that leave the scalar registers alone, and the control command that ends it.
struct Stretch {
  std::int64_t commands = 0;
  std::int64_t offset = 0;  // of the control command
  std::int64_t next_offset = 0;
  /// Nothing if the job ends or faults there.
  std::variant<std::monostate, command::ScalarOf<Operand>, command::BranchOf<Operand>,
               command::LoadArgumentOf<Operand>, command::LoadScalarOf<Operand>,
               command::LoadCoreOf<Operand>>
      control;
};

template <typename Typed>
bool take_control(Stretch& stretch, std::span<const std::uint8_t> bytes) {
  if (bytes[0] != static_cast<std::uint8_t>(Typed::kOpcode)) {
    return false;
  }
  if (const Decoded decoded = decode(bytes); decoded.error.empty()) {
    stretch.control = as<Typed>(decoded.command);
  }
  return true;
}

Stretch read_stretch(std::span<const std::uint8_t> stream, std::int64_t offset) {
  Stretch stretch{.next_offset = offset};
  while (stretch.next_offset + kCommandHeaderBytes <= std::ssize(stream)) {
    stretch.offset = stretch.next_offset;
    const auto bytes = stream.subspan(stretch.offset);
    const std::optional<std::int64_t> length = encoded_bytes(bytes[0], bytes[1]);
    if (!length || bytes[0] == static_cast<std::uint8_t>(Opcode::end)) {
      break;
    }
    ++stretch.commands;
    stretch.next_offset += *length;
    if (take_control<command::ScalarOf<Operand>>(stretch, bytes) ||
        take_control<command::BranchOf<Operand>>(stretch, bytes) ||
        take_control<command::LoadArgumentOf<Operand>>(stretch, bytes) ||
        take_control<command::LoadCoreOf<Operand>>(stretch, bytes) ||
        take_control<command::LoadScalarOf<Operand>>(stretch, bytes)) {
      break;
    }
  }
  return stretch;
}

/// Executes control commands. Each call returns false if the future cannot be followed further.
class ControlFlow {
 public:
  ControlFlow(std::span<const std::uint64_t> arguments, int core, bool loads_give_zero)
      : arguments_(arguments), core_(core), loads_give_zero_(loads_give_zero) {}

  bool execute(const Stretch& stretch) {
    offset_ = stretch.next_offset;
    return std::visit([&](const auto& control) { return execute(control, stretch.offset); },
                      stretch.control);
  }

  [[nodiscard]] std::int64_t offset() const { return offset_; }
  [[nodiscard]] std::optional<std::int64_t> last_loop() const { return last_loop_; }
  /// Whether a loop has come round to exactly the state that it was in before.
  [[nodiscard]] bool repeats() const { return repeats_; }

 private:
  static bool execute(std::monostate /*end*/, std::int64_t /*offset*/) { return false; }

  bool execute(const command::ScalarOf<Operand>& scalar, std::int64_t /*offset*/) {
    set(scalar.result, evaluate(scalar.operation, value(scalar.a), value(scalar.b)),
        known(scalar.a) && known(scalar.b));
    return true;
  }

  bool execute(const command::BranchOf<Operand>& branch, std::int64_t offset) {
    if (holds(branch.condition, value(branch.a), value(branch.b))) {
      offset_ = evaluate(ScalarOperation::add, offset, value(branch.distance));
      if (offset_ <= offset) {
        repeats_ = last_loop_ == offset && !changed_;
        last_loop_ = offset;
        changed_ = false;
      }
    }
    return known(branch.a) && known(branch.b) && known(branch.distance);
  }

  bool execute(const command::LoadArgumentOf<Operand>& load, std::int64_t /*offset*/) {
    const auto index = static_cast<std::uint64_t>(value(load.index));
    if (!known(load.index) || index >= arguments_.size()) {
      return false;
    }
    set(load.result, static_cast<std::int64_t>(arguments_[index]), true);
    return true;
  }

  bool execute(const command::LoadCoreOf<Operand>& load, std::int64_t /*offset*/) {
    set(load.result, core_, true);
    return true;
  }

  bool execute(const command::LoadScalarOf<Operand>& load, std::int64_t /*offset*/) {
    set(load.result, 0, loads_give_zero_);
    return true;
  }

  [[nodiscard]] bool known(const Operand& operand) const {
    return !unknown_[operand.scalar_register];
  }

  [[nodiscard]] std::int64_t value(const Operand& operand) const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(operand.constant) +
                                     registers_[operand.scalar_register]);
  }

  void set(std::int64_t index, std::int64_t result, bool is_known) {
    if (index != 0) {
      changed_ = changed_ || registers_[index] != result || unknown_[index] == is_known;
      registers_[index] = result;
      unknown_[index] = !is_known;
    }
  }

  std::span<const std::uint64_t> arguments_;
  int core_;
  bool loads_give_zero_;
  ScalarRegisters registers_{};
  std::array<bool, kScalarRegisters> unknown_{};
  std::int64_t offset_ = 0;
  std::optional<std::int64_t> last_loop_;
  bool changed_ = false;  // a register has, since the last backward branch
  bool repeats_ = false;
};

}  // namespace

std::optional<std::int64_t> find_runaway_loop(std::span<const std::uint8_t> stream,
                                              std::span<const std::uint64_t> arguments,
                                              bool loads_give_zero, std::int64_t limit, int core) {
  std::vector<Stretch> stretches;
  std::vector<std::int32_t> stretch_at(stream.size() / kCommandAlignment, -1);
  ControlFlow flow(arguments, core, loads_give_zero);
  for (std::int64_t issued = 0; issued <= limit && !flow.repeats();) {
    const std::uint64_t word = static_cast<std::uint64_t>(flow.offset()) / kCommandAlignment;
    if (word >= stretch_at.size() || flow.offset() % kCommandAlignment != 0) {
      return std::nullopt;
    }
    if (stretch_at[word] < 0) {
      stretch_at[word] = static_cast<std::int32_t>(stretches.size());
      stretches.push_back(read_stretch(stream, flow.offset()));
    }
    const Stretch& stretch = stretches[stretch_at[word]];
    if (!flow.execute(stretch)) {
      return std::nullopt;
    }
    issued += stretch.commands;
  }
  return flow.last_loop();
}

}  // namespace vnpu::testbench
