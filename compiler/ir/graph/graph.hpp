#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/graph/expression.hpp"
#include "compiler/ir/graph/optimisations.hpp"
#include "spec/data_type.hpp"

// The graph IR: a few general operations on tensors of fixed shape. Shapes are ONNX's; where a
// tensor lives and in what layout is decided later.

namespace vnpu::compiler {

using Shape = std::vector<std::int64_t>;
using TensorId = int;
using Bytes = std::vector<std::uint8_t>;

struct Tensor {
  std::string name;
  DataType type = DataType::f32;
  Shape shape;
  bool is_constant = false;
  std::shared_ptr<const Bytes> data;  // dense, row-major; null for a constant that is absent
  bool is_external = false;           // from external data; no pass may branch on its values
  bool is_4_bit = false;              // a u8 or i8 that the model declares as a 4-bit integer
  bool stays_wide = false;            // --precision leaves it f32
};

/// The zero points of a product, and how its sums become outputs; see matrix.multiply. Vectors
/// have a value for each output column, even where the model's constants are absent.
struct ProductStage {
  std::int32_t input_zero = 0;
  std::vector<std::int32_t> weight_zero;
  std::vector<std::int32_t> integer_bias;  // of an integer product, else empty
  std::vector<float> float_bias;           // of a float product, else empty
  std::vector<float> scale;
  std::int32_t output_zero = 0;
  float lowest = -std::numeric_limits<float>::infinity();  // in the output's own units
  float highest = std::numeric_limits<float>::infinity();
  std::int64_t block_channels = 0;  // the channels that share a scale; see MatrixProduct
  bool is_sparse = false;           // at least two of every four weights have no effect

  bool operator==(const ProductStage&) const = default;
};

/// One spatial axis of a convolution or pooling. Padding at the far end follows from the shapes.
struct WindowAxis {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;

  bool operator==(const WindowAxis&) const = default;
};

/// x [N, C, H, W] and constant weights [M, C / groups, kH, kW] give [N, M, oH, oW]; with a third
/// window axis, each has a depth before its height. x is a float or an integer of 8 or 16 bits. The
/// weights are of 8 bits, or have x's float type. The result is a float or an integer of 8 or 16
/// bits; an x of 8 bits may also give i32.
struct Convolution {
  std::vector<WindowAxis> window;
  std::int64_t groups = 1;
  ProductStage stage;

  bool operator==(const Convolution&) const = default;
};

/// a [..., M, K] and b [..., K, N] give [..., M, N]. All three have the same rank, at least 2, and
/// leading axes of extent 1 broadcast. Either input may be constant. Types are as in Convolution.
/// With `block_channels`, a is a float and b is one constant matrix of integers. Further constant
/// inputs of shape [blocks, N] then follow: the scales, in a's type, and optionally the zero
/// points, in b's type. Without those, the stage's zero points apply. A weight is (b - zero) x
/// scale, rounded to a's type.
struct MatrixProduct {
  ProductStage stage;

  bool operator==(const MatrixProduct&) const = default;
};

/// An elementwise expression. Inputs broadcast to the output as in NumPy.
struct Map {
  Expression expression;

  bool operator==(const Map&) const = default;
};

enum class Reducer : std::uint8_t { sum, mean, product, minimum, maximum };

/// after(reduce(before(x))). The reduction is in the type that `before` gives, which is f32, i32
/// or i64 unless it takes a minimum or maximum of integers. A mean is f32(sum) / f32(count).
struct Reduction {
  Reducer reducer = Reducer::sum;
  Expression before;
  Expression after;

  bool operator==(const Reduction&) const = default;
};

/// Reduces windows of x [N, C, spatial...]. Positions outside x are ignored. A mean divides by the
/// number of the window's positions that lie inside x or its `counted_padding` (before and after,
/// for each spatial axis).
struct Pool {
  std::vector<WindowAxis> window;
  std::vector<std::array<std::int64_t, 2>> counted_padding;
  Reduction reduction;

  bool operator==(const Pool&) const = default;
};

/// The output has the input's rank. Every axis on which the output has extent 1 is reduced.
struct Reduce {
  Reduction reduction;

  bool operator==(const Reduce&) const = default;
};

/// after(softmax(before(x))) along one axis, in f32.
struct Softmax {
  std::int64_t axis = 0;
  bool logarithm = false;
  Expression before;
  Expression after;

  bool operator==(const Softmax&) const = default;
};

/// The same elements in the same row-major order.
struct Reshape {
  bool operator==(const Reshape&) const = default;
};

/// Output axis i is input axis `permutation[i]`.
struct Transpose {
  std::vector<std::int64_t> permutation;

  bool operator==(const Transpose&) const = default;
};

/// Output position p on axis i is input position start[i] + p x step[i]; a step may be negative.
/// Positions outside the input give the element whose bits are `fill`, so this also pads.
struct Slice {
  std::vector<std::int64_t> start;
  std::vector<std::int64_t> step;
  std::int64_t fill = 0;

  bool operator==(const Slice&) const = default;
};

/// Joins inputs of the output's type along an axis.
struct Concat {
  std::int64_t axis = 0;

  bool operator==(const Concat&) const = default;
};

/// Input 1 holds i32 indices, which are clamped to `axis` of input 0. Each output element is the
/// element of input 0 at the same position, with the index in place of the position on `axis`. The
/// inputs and the output have the same rank, and on other axes an input's extent of 1 broadcasts.
struct Gather {
  std::int64_t axis = 0;

  bool operator==(const Gather&) const = default;
};

/// A ProductStage without a bias, whose other values are the same in every column.
struct UniformStage {
  std::int32_t input_zero = 0;
  std::int32_t weight_zero = 0;
  float scale = 1;
  std::int32_t output_zero = 0;
  float lowest = -std::numeric_limits<float>::infinity();
  float highest = std::numeric_limits<float>::infinity();

  bool operator==(const UniformStage&) const = default;
};

/// weight(softmax(score(q k^T))) v, for q [batch, heads, group, queries, channels], and k and v
/// [batch, heads, 1, keys, their channels]. Each product is of floats or of integers, as a
/// MatrixProduct is. The expression `score` returns f32. Its first input is q k^T as
/// `product_type`. Its other inputs are the node's inputs after v, which have rank 5 and broadcast
/// to the scores.
struct Attention {
  Expression score;
  bool zero_if_all_hidden = false;  // rather than NaN, for a query whose scores are all -infinity
  /// k and v are results of Append, and query i sees the keys up to the job's length + i.
  bool is_cached = false;
  std::int64_t window = 0;  // unless 0, a query of a cache sees only this many of the latest keys
  UniformStage first;       // of q k^T
  DataType product_type = DataType::f32;
  /// A function of one f32, such as a quantiser. It gives an integer if v is of integers, else f32.
  Expression weight;
  UniformStage second;  // of the product with v

  bool operator==(const Attention&) const = default;
};

inline constexpr std::size_t kAttentionOperands = 3;  // q, k and v

/// Writes x [..., rows, channels] into a cache [..., capacity, channels] of any float type,
/// starting at the row given by the job's length. The cache is an output of the graph, and keeps
/// its other rows. The reference interpreter assumes a length of 0.
struct Append {
  bool operator==(const Append&) const = default;
};

/// The inverse of Gather. The inputs are data, i32 indices and updates, all of the output's rank.
/// The output starts as the data. Then each update, in order along `axis`, replaces the element
/// that its index names on that axis, or is combined with it. An index outside the axis does
/// nothing. Extents of 1 broadcast, except the indices' on `axis`. Floats are converted to the
/// output's type.
struct Scatter {
  std::int64_t axis = 0;
  std::optional<Reducer> reducer;  // not a mean

  bool operator==(const Scatter&) const = default;
};

/// The k greatest of each row of i64 keys [rows, n], the greatest first, as [rows, k]. The keys of
/// a row differ from one another and from the lowest i64.
struct Greatest {
  bool operator==(const Greatest&) const = default;
};

/// What an update of a Recurrent reads. Values are numbered: the node's inputs, then the results of
/// the updates. Of a value that is wider than a state, a Map reads the columns of one gate.
struct StepOperand {
  int value = 0;
  std::int64_t gate = 0;

  bool operator==(const StepOperand&) const = default;
};

/// A product gives f32, from a value of the output's type and an input [1, width, columns]. A Map
/// reads its floats as f32, and gives [batch, width] of the output's type, or a cell state of f32.
struct StepUpdate {
  std::variant<MatrixProduct, Map> operation;
  std::vector<StepOperand> operands;

  bool operator==(const StepUpdate&) const = default;
};

/// Runs its updates in order at each step of a sequence. Inputs are [steps or 1, batch or 1,
/// columns], and a step reads its own part of them. The first `states` are the first cell state, if
/// there is one, and the first hidden state. In later steps those values stand for the results of
/// the last `states` updates; the cell's old value is gone once it has been updated. The output
/// [steps + states, batch, width] has the first hidden state, that of each step, and then the last
/// cell state.
struct Recurrent {
  std::vector<StepUpdate> updates;
  int states = 1;

  [[nodiscard]] bool is_cell_update(const StepUpdate& update) const {
    return states == 2 && &update == &updates.end()[-2];
  }

  bool operator==(const Recurrent&) const = default;
};

using Operation =
    std::variant<Convolution, MatrixProduct, Map, Pool, Reduce, Softmax, Reshape, Transpose, Slice,
                 Concat, Gather, Attention, Append, Scatter, Greatest, Recurrent>;

struct Node {
  std::string name;                     // unique
  std::vector<std::string> onnx_nodes;  // all that were fused into it
  Operation operation;
  std::vector<TensorId> inputs;
  TensorId output = 0;
};

/// A structure that a detector found; it becomes a PatternInfo of the program's notes.
struct Pattern {
  std::string kind;
  std::string node;
  std::string detail;
};

struct ModelNames;

struct Graph {
  std::vector<Tensor> tensors;    // only a constant may have an extent of 0
  std::vector<Node> nodes;        // in topological order, none unused
  std::vector<TensorId> inputs;   // in the model's order, types and shapes
  std::vector<TensorId> outputs;  // likewise; one may also be an input, a constant or repeated
  std::vector<std::string> narrowings;    // a sentence for each loss of precision
  std::vector<std::string> absent_files;  // external data that was not found
  std::vector<std::string> assumptions;   // a sentence for each choice that the model left open
  std::vector<std::string> bound_inputs;  // fixed at compile time, and so not in `inputs`
  std::string model_hash;
  OptimisationCounts applied;
  std::vector<Pattern> patterns;
  std::shared_ptr<const std::map<std::string, std::string>> onnx_operators;  // by node; may be null
  std::shared_ptr<const ModelNames> model_names;  // null before the passes
  /// The first of the narrowings in which a constant loses range that may change the outputs.
  std::string range_loss;
};

enum class Precision : std::uint8_t { fp16, bf16, fp32 };

}  // namespace vnpu::compiler
