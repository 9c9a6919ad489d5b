#include "compiler/backend/codegen/stream_builder.hpp"

#include "spec/commands/codec.hpp"
#include "spec/commands/scalar.hpp"
#include "spec/program/program.hpp"

namespace vnpu::compiler {
namespace {

/// Arguments below kFirstTensorArgument stay in registers for the whole job.
constexpr int register_of_argument(int index) { return index + 1; }
static_assert(register_of_argument(kFirstTensorArgument) == kFirstFreeRegister);

}  // namespace

StreamBuilder::StreamBuilder(WaitSlack slack, int length_argument)
    : slack_(std::move(slack)), length_argument_(length_argument) {
  for (int index = 0; index < kFirstTensorArgument; ++index) {
    encode(make_command(command::LoadArgument{register_of_argument(index), index}), stream_);
  }
}

Operand StreamBuilder::argument(int index) {
  if (index < kFirstTensorArgument) {
    return {0, register_of_argument(index)};
  }
  const int result = new_register();
  emit(command::LoadArgument{result, index});
  return {0, result};
}

Operand StreamBuilder::load_scalar(DataType type, Operand address) {
  const int result = new_register();
  emit(command::LoadScalarOf<Operand>{type, result, address});
  return {0, result};
}

Operand StreamBuilder::add(Operand a, Operand b) {
  const std::int64_t constant = a.constant + b.constant;
  if (a.scalar_register == 0 || b.scalar_register == 0) {
    return {constant, a.scalar_register + b.scalar_register};
  }
  return {constant,
          materialise(ScalarOperation::add, {0, a.scalar_register}, {0, b.scalar_register})};
}

Operand StreamBuilder::subtract(Operand a, Operand b) {
  const std::int64_t constant = a.constant - b.constant;
  if (a.scalar_register == b.scalar_register) {
    return constant;
  }
  if (b.scalar_register == 0) {
    return {constant, a.scalar_register};
  }
  return {constant,
          materialise(ScalarOperation::subtract, {0, a.scalar_register}, {0, b.scalar_register})};
}

Operand StreamBuilder::multiply(Operand a, std::int64_t factor) {
  if (a.scalar_register == 0 || factor == 0) {
    return a.constant * factor;
  }
  if (factor == 1) {
    return a;
  }
  return {a.constant * factor,
          materialise(ScalarOperation::multiply, {0, a.scalar_register}, factor)};
}

Operand StreamBuilder::compute(ScalarOperation operation, Operand a, Operand b) {
  if (a.scalar_register == 0 && b.scalar_register == 0) {
    return evaluate(operation, a.constant, b.constant);
  }
  return {0, materialise(operation, a, b)};
}

int StreamBuilder::materialise(ScalarOperation operation, Operand a, Operand b) {
  const auto [entry, is_new] = known_.try_emplace(
      Computation{operation, a.constant, a.scalar_register, b.constant, b.scalar_register});
  if (is_new) {
    entry->second = new_register();
    fragment_.push_back({make_command(command::ScalarOf<Operand>{operation, entry->second, a, b})});
  }
  return entry->second;
}

void StreamBuilder::emit_command(Command command) {
  if (command.opcode == Opcode::wait && !slack_.empty()) {
    const std::optional<std::int64_t> slack = slack_.at(waits_++);
    if (!slack) {
      return;
    }
    auto wait = as<command::WaitOf<Operand>>(command);
    wait.value.constant -= *slack;
    command = make_command(wait);
  }
  // Constants pile up beside registers, and may leave a narrow field's range though the sum cannot.
  const std::span<const FieldInfo> fields = info_of(command.opcode).fields;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    Operand& field = command.fields[i];
    if (field.scalar_register != 0 && !fits(fields[i], field.constant)) {
      field = {0, materialise(ScalarOperation::add, field, 0)};
    }
  }
  fragment_.emplace_back(command);
}

void StreamBuilder::loop(Operand count, const std::function<void(Operand)>& body) {
  const bool is_fixed = count.scalar_register == 0;
  if (is_fixed && count.constant <= 1) {
    if (count.constant == 1) {
      body(0);
    }
    return;
  }
  const int top = next_label_++;
  const int bottom = next_label_++;
  const auto branch = [&](Condition condition, Operand a, int label) {
    fragment_.push_back({make_command(command::BranchOf<Operand>{condition, a, count}), label});
  };
  const int index = new_register();
  emit(command::ScalarOf<Operand>{ScalarOperation::add, index, 0, 0});
  if (!is_fixed) {
    branch(Condition::greater_equal, 0, bottom);
  }
  fragment_.push_back({.label = top});

  std::map<Computation, int> known_outside = known_;
  body({0, index});
  known_ = std::move(known_outside);

  emit(command::ScalarOf<Operand>{ScalarOperation::add, index, {0, index}, 1});
  branch(Condition::less, {0, index}, top);
  fragment_.push_back({.label = bottom});
}

void StreamBuilder::flush() {
  encode_fragment(fragment_, stream_);
  known_.clear();
  next_register_ = kFirstFreeRegister;
}

std::vector<std::uint8_t> StreamBuilder::finish() && {
  emit(command::End{});
  flush();
  return std::move(stream_);
}

}  // namespace vnpu::compiler
