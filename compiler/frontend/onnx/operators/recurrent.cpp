// RNN, GRU and LSTM. One product projects the inputs of all steps, and a Recurrent does the rest.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/onnx/operators/gate_functions.hpp"
#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/product.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kStepLimit = 16384;

enum RecurrentInput : std::uint8_t {
  sequence_input,
  input_weights,
  state_weights,
  gate_biases,
  sequence_lengths,
  first_hidden,
  first_cell,
  peepholes,
};

struct RecurrentSizes {
  std::int64_t steps = 0;
  std::int64_t batch = 0;
  std::int64_t width = 0;
  std::int64_t hidden = 0;
  std::int64_t gates = 0;
  std::int64_t directions = 0;
  bool is_batch_first = false;
};

/// Between the node's layout and [steps or directions, batch, features].
TensorId swap_batch(GraphBuilder& build, const RecurrentSizes& sizes, TensorId tensor) {
  return sizes.is_batch_first ? build.transpose(tensor, {1, 0, 2}) : tensor;
}

/// One direction of a layer, as a Recurrent. A reversed one runs forwards over the reversed input.
class Recurrence {
 public:
  Recurrence(OnnxNode& node, const RecurrentSizes& sizes, std::int64_t direction)
      : node_(node),
        build_(node.build),
        sizes_(sizes),
        direction_(direction),
        is_reversed_(direction == 1 || node.text("direction", "") == "reverse"),
        resets_sums_(node.integer("linear_before_reset", 0) != 0),
        functions_(node, sizes.gates, sizes.directions, direction) {
    add_inputs();
    if (sizes.gates == 1) {
      update_state(hidden_, {{given_}, {add_product(hidden_, weights_[0])}},
                   [&](const Formulas& in) { return functions_.gate(in[0] + in[1]); });
    } else if (sizes.gates == 3) {
      add_gru_updates();
    } else {
      add_lstm_updates();
    }
    states_ = build_.emit(recurrent_, inputs_, build_.type(node.input(sequence_input)),
                          {sizes.steps + recurrent_.states, sizes.batch, sizes.hidden});
  }

  /// [steps, batch, features], with zeros after the end of each sequence.
  TensorId outputs() {
    TensorId outputs = build_.slice(states_, 0, 1, sizes_.steps);
    if (running_) {
      outputs = build_.map({outputs, inputs_[*running_]}, [](const Formulas& in) {
        return compute(Function::select, in[1], in[0], in[0].constant(0));
      });
    }
    return in_direction(outputs);
  }

  /// [1, batch, features]: the hidden state for 0, the cell state for 1. As in onnxruntime, a
  /// sequence with no steps gives zeros.
  TensorId last_state(std::int64_t kind) {
    const TensorId state = build_.slice(states_, 0, sizes_.steps + kind, 1);
    if (!running_) {
      return state;
    }
    const TensorId lengths = build_.reshape(node_.input(sequence_lengths), {sizes_.batch, 1});
    return build_.map({state, lengths}, [](const Formulas& in) {
      return compute(Function::select, in[1].as(DataType::mask), in[0], in[0].constant(0));
    });
  }

 private:
  using UpdateFormula = std::function<Formula(const Formulas&)>;

  TensorId in_direction(TensorId steps) {
    return is_reversed_ && sizes_.steps > 1
               ? build_.slice(steps, 0, sizes_.steps - 1, sizes_.steps, -1)
               : steps;
  }

  /// This direction's part of an input; zeros if that is left out.
  TensorId parameter(RecurrentInput index, const Shape& shape) {
    if (!node_.has_input(index)) {
      return build_.expand(build_.scalar(build_.type(node_.input(0)), 0), shape);
    }
    TensorId whole = node_.input(index);
    build_.require_same_type(node_.input(0), whole);
    const bool is_state = index == first_hidden || index == first_cell;
    whole = is_state && build_.rank(whole) == 3 ? swap_batch(build_, sizes_, whole) : whole;
    Shape expected = shape;
    expected.insert(expected.begin(), sizes_.directions);
    require_valid(build_.shape(whole) == expected,
                  fmt::format("input {} is {}, but must be {}", static_cast<int>(index),
                              format_shape(build_.shape(whole)), format_shape(expected)));
    return build_.reshape(build_.slice(whole, 0, direction_, 1), shape);
  }

  TensorId gates(TensorId all, std::int64_t first, std::int64_t count = 1) {
    return build_.slice(all, build_.rank(all) - 1, first * sizes_.hidden, count * sizes_.hidden);
  }

  /// Returns the number of its value.
  int add_input(TensorId tensor) {
    inputs_.push_back(build_.reshape(tensor, with_rank(build_.shape(tensor), 3)));
    return static_cast<int>(inputs_.size()) - 1;
  }

  int add_first_state(RecurrentInput index) {
    return add_input(
        parameter(index, node_.has_input(index) ? Shape{sizes_.batch, sizes_.hidden} : Shape{}));
  }

  /// What the sequence adds to the gates, with every bias that no reset gate multiplies.
  TensorId projected_sequence(TensorId biases) {
    const std::int64_t columns = sizes_.gates * sizes_.hidden;
    TensorId later = gates(biases, sizes_.gates, sizes_.gates);
    if (resets_sums_) {
      const TensorId zeros = build_.expand(build_.scalar(build_.type(biases), 0), {sizes_.hidden});
      later = build_.concat({gates(later, 0, 2), zeros}, 0);
    }
    const TensorId rows =
        build_.reshape(in_direction(swap_batch(build_, sizes_, node_.input(sequence_input))),
                       {sizes_.steps * sizes_.batch, sizes_.width});
    const TensorId weights =
        build_.transpose(parameter(input_weights, {columns, sizes_.width}), {1, 0});
    const TensorId sums = multiply_matrices(build_, rows, weights);
    const TensorId bias = build_.binary(Function::add, gates(biases, 0, sizes_.gates), later);
    return build_.reshape(build_.binary(Function::add, sums, bias),
                          {sizes_.steps, sizes_.batch, columns});
  }

  void add_inputs() {
    const std::int64_t columns = sizes_.gates * sizes_.hidden;
    if (sizes_.gates == 4) {
      recurrent_.states = 2;
      cell_ = add_first_state(first_cell);
    }
    hidden_ = add_first_state(first_hidden);
    const TensorId biases = parameter(gate_biases, {2 * columns});
    given_ = add_input(projected_sequence(biases));
    const TensorId weights =
        build_.transpose(parameter(state_weights, {columns, sizes_.hidden}), {1, 0});
    if (sizes_.gates == 3 && !resets_sums_) {
      weights_ = {add_input(gates(weights, 0, 2)), add_input(gates(weights, 2))};
    } else {
      weights_ = {add_input(weights)};
    }
    if (resets_sums_) {
      reset_bias_ = add_input(gates(biases, 5));
    }
    if (node_.has_input(peepholes)) {
      peepholes_ = add_input(parameter(peepholes, {3 * sizes_.hidden}));
    }
    if (node_.has_input(sequence_lengths)) {
      const TensorId times = in_direction(positions_along(build_, sizes_.steps, 0, 3));
      const TensorId lengths =
          build_.reshape(node_.number_input(sequence_lengths), {sizes_.batch, 1});
      running_ = add_input(build_.map({times, lengths}, [](const Formulas& in) {
        return compute(Function::less, in[0].as(in[1].type()), in[1]);
      }));
    }
  }

  int add_update(StepUpdate update) {
    recurrent_.updates.push_back(std::move(update));
    return static_cast<int>(inputs_.size() + recurrent_.updates.size()) - 1;
  }

  int add_product(int state, int weights) {
    const std::int64_t columns = build_.shape(inputs_[weights]).back();
    return add_update({MatrixProduct{plain_stage(columns)}, {{state}, {weights}}});
  }

  int add_map(std::vector<StepOperand> operands, const UpdateFormula& formula) {
    ExpressionBuilder builder;
    Formulas in;
    for (const StepOperand& operand : operands) {
      in.push_back(builder.input(static_cast<int>(in.size()),
                                 operand.value == running_ ? DataType::mask : DataType::f32));
    }
    return add_update({Map{builder.finish(formula(in))}, std::move(operands)});
  }

  /// A sequence that has ended keeps its state.
  int update_state(int state, std::vector<StepOperand> operands, const UpdateFormula& formula) {
    if (!running_) {
      return add_map(std::move(operands), formula);
    }
    const auto old = std::ranges::find(operands, StepOperand{state}) - operands.begin();
    if (old == std::ssize(operands)) {
      operands.push_back({state});
    }
    operands.push_back({*running_});
    return add_map(std::move(operands), [&](const Formulas& in) {
      return compute(Function::select, in.back(), formula(in), in[old]);
    });
  }

  /// The gates are update, reset and candidate.
  void add_gru_updates() {
    const int sums = add_product(hidden_, weights_[0]);
    std::vector<StepOperand> operands{{hidden_}, {given_, 0}, {sums, 0}, {given_, 2}};
    if (resets_sums_) {
      operands.insert(operands.end(), {{sums, 2}, {reset_bias_}, {given_, 1}, {sums, 1}});
    } else {
      const int reset = add_map({{hidden_}, {given_, 1}, {sums, 1}}, [&](const Formulas& in) {
        return functions_.gate(in[1] + in[2]) * in[0];
      });
      operands.push_back({add_product(reset, weights_[1])});
    }
    update_state(hidden_, operands, [&](const Formulas& in) {
      const Formula memory =
          resets_sums_ ? functions_.gate(in[6] + in[7]) * (in[4] + in[5]) : in[4];
      const Formula candidate = functions_.candidate(in[3] + memory);
      const Formula kept = functions_.gate(in[1] + in[2]);
      return ((-kept + 1) * candidate) + (kept * in[0]);
    });
  }

  /// The gates are input, output, forget and candidate.
  void add_lstm_updates() {
    const int sums = add_product(hidden_, weights_[0]);
    std::vector<StepOperand> operands{{cell_}};
    // Each adds the operands of a gate, and returns how to compute it from them and the cell.
    const auto gate = [&](std::int64_t number) -> UpdateFormula {
      const std::size_t first = operands.size();
      operands.insert(operands.end(), {{given_, number}, {sums, number}});
      if (peepholes_) {
        operands.push_back({*peepholes_, number});
      }
      return [this, first](const Formulas& in) {
        const Formula sum = in[first] + in[first + 1];
        return functions_.gate(peepholes_ ? sum + (in[first + 2] * in[0]) : sum);
      };
    };
    operands.insert(operands.end(), {{given_, 3}, {sums, 3}});
    const UpdateFormula input_gate = gate(0);
    const UpdateFormula forget_gate = node_.integer("input_forget", 0) != 0 ? nullptr : gate(2);
    const int cell = update_state(cell_, operands, [&](const Formulas& in) {
      const Formula open = input_gate(in);
      const Formula admitted = open * functions_.candidate(in[1] + in[2]);
      return ((forget_gate ? forget_gate(in) : -open + 1) * in[0]) + admitted;
    });
    operands = {{cell}};
    const UpdateFormula output_gate = gate(1);
    update_state(hidden_, operands,
                 [&](const Formulas& in) { return output_gate(in) * functions_.state(in[0]); });
  }

  OnnxNode& node_;
  GraphBuilder& build_;
  RecurrentSizes sizes_;
  std::int64_t direction_;
  bool is_reversed_;
  bool resets_sums_;  // a GRU's reset gate applies after the product rather than before
  GateFunctions functions_;
  Recurrent recurrent_;
  std::vector<TensorId> inputs_;
  TensorId states_ = 0;

  // The numbers of values; see StepOperand.
  int cell_ = 0;
  int hidden_ = 0;
  int given_ = 0;
  int reset_bias_ = 0;
  std::vector<int> weights_;
  std::optional<int> peepholes_;
  std::optional<int> running_;  // whether each sequence reaches the step
};

RecurrentSizes read_sizes(const OnnxNode& node, std::int64_t gates) {
  const Shape input = node.build.shape(node.float_input(sequence_input));
  const Shape weights = node.build.shape(node.input(state_weights));
  require_valid(input.size() == 3 && weights.size() == 3 && node.has_input(input_weights),
                "its input and its weights must have 3 axes");
  require_valid(node.integer("hidden_size", weights[2]) == weights[2],
                fmt::format("hidden_size differs from the weights' {}", weights[2]));
  const std::string direction = node.text("direction", "forward");
  require_valid(direction == "forward" || direction == "reverse" || direction == "bidirectional",
                fmt::format("direction is '{}', not forward, reverse or bidirectional", direction));
  const bool is_batch_first = node.integer("layout", 0) != 0;
  const std::int64_t steps = input[is_batch_first ? 1 : 0];
  node.require_support(steps > 0 && steps <= kStepLimit, fmt::format("a length of {}", steps));
  return {steps, input[is_batch_first ? 0 : 1],        input[2],      weights[2],
          gates, direction == "bidirectional" ? 2 : 1, is_batch_first};
}

void import_recurrent(OnnxNode& node, std::int64_t gates) {
  GraphBuilder& build = node.build;
  const RecurrentSizes sizes = read_sizes(node, gates);
  std::vector<TensorId> sequences;
  std::vector<std::vector<TensorId>> states(gates == 4 ? 2 : 1);
  for (std::int64_t direction = 0; direction < sizes.directions; ++direction) {
    Recurrence recurrence(node, sizes, direction);
    sequences.push_back(
        build.reshape(recurrence.outputs(), {sizes.steps, 1, sizes.batch, sizes.hidden}));
    for (std::int64_t kind = 0; kind < std::ssize(states); ++kind) {
      states[kind].push_back(recurrence.last_state(kind));
    }
  }
  const TensorId sequence = build.concat(sequences, 1);
  node.give(sizes.is_batch_first ? build.transpose(sequence, {2, 0, 1, 3}) : sequence);
  for (std::size_t kind = 0; kind < states.size() && kind + 1 < node.outputs.size(); ++kind) {
    node.outputs[kind + 1] = swap_batch(build, sizes, build.concat(states[kind], 0));
  }
}

}  // namespace

OnnxOperators recurrent_operators() {
  constexpr const char* kForms =
      "Activations Sigmoid, HardSigmoid, Tanh and Relu, and at most 16,384 steps.";
  return {
      {"RNN", 3, 6,
       "activation_alpha activation_beta activations clip direction hidden_size layout", kForms,
       [](OnnxNode& node) { import_recurrent(node, 1); }},
      {"GRU", 3, 6,
       "activation_alpha activation_beta activations clip direction hidden_size layout "
       "linear_before_reset",
       kForms, [](OnnxNode& node) { import_recurrent(node, 3); }},
      {"LSTM", 3, 8,
       "activation_alpha activation_beta activations clip direction hidden_size input_forget "
       "layout",
       kForms, [](OnnxNode& node) { import_recurrent(node, 4); }},
  };
}

}  // namespace vnpu::compiler
