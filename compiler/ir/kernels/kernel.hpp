#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/graph/optimisations.hpp"
#include "spec/commands/encoding.hpp"
#include "spec/program/program.hpp"

// The kernel IR. Every operation has become loop nests whose operands are indexed affinely, so one
// tiler and one code generator serve them all.

namespace vnpu::compiler {

using BufferId = int;

enum class BufferKind : std::uint8_t { constant, input, output, intermediate };

struct Buffer {
  std::string name;
  BufferKind kind = BufferKind::intermediate;
  std::int64_t bytes = 0;
  int argument = kSpillArgument;  // the job argument that gives its base in device memory
  std::int64_t offset_bytes = 0;  // of a constant, from that base

  bool operator==(const Buffer&) const = default;
};

/// Axes of one role are tiled together, the outermost first.
enum class AxisRole : std::uint8_t { position, column, reduced };

struct Axis {
  std::int64_t extent = 1;
  AxisRole role = AxisRole::position;
  std::int64_t granule = 1;  // a tile whose size is a multiple of this needs no padding
  bool is_stepped = false;   // the engine cannot walk it, so each tile has one position of it
  /// A vector program does not walk it, but has it as the table of a `pick` or a scatter. It is
  /// reduced for a pick, whose result comes from any part of it.
  bool is_indexed = false;

  [[nodiscard]] bool is_reduced() const { return role == AxisRole::reduced; }
  bool operator==(const Axis&) const = default;
};

struct AxisTerm {
  int axis = 0;
  std::int64_t step = 1;

  bool operator==(const AxisTerm&) const = default;
};

/// One dimension of an access. At each point of the loop nest, the kernel uses `span` elements,
/// starting at index `origin` + the sum of step x position over `terms`. Indices outside 0 ..
/// `extent` - 1 are padding.
struct Dimension {
  std::int64_t extent = 1;
  std::int64_t stride_bytes = 0;
  std::vector<AxisTerm> terms;
  std::int64_t origin = 0;
  std::int64_t span = 1;

  bool operator==(const Dimension&) const = default;
};

/// Selects rows of a table in device memory at run time. The kernel's input number `indices` holds
/// i32 row indices, and only the sequencer reads it. Its shape is the first `dimensions` dimensions
/// of the access. At each position of those dimensions, the address is offset by `stride_bytes`
/// times the index, which is clamped below `rows`. An access with a choice is always staged.
/// The rows of an output are stored in order, and one whose index is outside the table is dropped.
struct RowChoice {
  int indices = -1;  // -1 if nothing is chosen
  int dimensions = 0;
  std::int64_t rows = 1;
  std::int64_t stride_bytes = 0;

  [[nodiscard]] bool exists() const { return indices >= 0; }
  bool operator==(const RowChoice&) const = default;
};

struct Access {
  BufferId buffer = 0;
  std::int64_t offset_bytes = 0;
  DataType type = DataType::u8;
  std::vector<Dimension> dimensions;
  RowChoice choice{};
  std::int64_t bytes_per_length = 0;  // the offset grows by this per unit of job length, if staged
  std::int64_t bytes_per_step = 0;    // and by this with each step of a LoopWork

  bool operator==(const Access&) const = default;
};

/// One matrix.multiply for each point of the batch axes. The axes are the batch axes, then those of
/// MatrixAxis. Each access has its batch dimensions, then:
///   input       height, width, channels
///   weights     panel, kernel row, kernel column, line, the bytes of a line
///   parameters  panel, the bytes of a record
///   output      height, width, columns
/// In a convolution of three axes, one batch axis is the output's depth. The input then has its
/// depth before its height, and weights of several planes have those before their panels. A command
/// takes the planes of a window together, as more channels; where they do not lie so, kernel_z is
/// stepped.
struct MatrixWork {
  command::MatrixMultiply fixed;  // types, strides, dilations, zero points and the clamp
  int batch_axes = 0;
  int depth_axis = -1;  // -1 if there is none
};

enum class MatrixAxis : std::uint8_t { y, x, panel, kernel_y, kernel_x, kernel_z, line };
enum MatrixInput : std::uint8_t { matrix_activations, matrix_weights, matrix_parameters };

constexpr int axis_of(const MatrixWork& work, MatrixAxis axis) {
  return work.batch_axes + static_cast<int>(axis);
}

inline constexpr int kNoValue = -1;

/// A vector primitive on numbered values, each assigned once.
struct VectorOp {
  Primitive primitive = Primitive::constant;
  DataType type = DataType::f32;
  int result = kNoValue;
  std::array<int, 3> operands{kNoValue, kNoValue, kNoValue};
  int access = -1;  // of load, store, gather and inside; see Kernel::access
  std::int64_t immediate = 0;
};

/// A vector program with at most one sweep, which ends in a single reduction over the reduced axes.
struct VectorWork {
  std::vector<VectorOp> ops;
};

/// One of attention's two products.
struct AttentionProduct {
  command::MatrixMultiply fixed;  // types, zero points and the clamp
  std::int32_t weight_zero = 0;
  float scale = 1;
};

/// The vector programs of attention, whose streams and guards attention.hpp numbers. A program that
/// is not needed is empty.
struct AttentionPrograms {
  VectorWork sum_scores;  // the first product, if the matrix unit cannot do it
  VectorWork softmax;     // exponentials of the scores, and each row's statistics
  VectorWork normalise;   // final weights from those; the second product then gives the output
  VectorWork accumulate;  // otherwise, the output from the second product
};

/// Both products of an attention and the softmax between them. The axes are those of
/// attention::Axis, and each access has five dimensions, as the graph's tensor has.
struct AttentionWork {
  AttentionProduct first;
  AttentionProduct second;
  AttentionPrograms whole_rows;  // for tiles that have all the keys
  AttentionPrograms by_blocks;   // for others, with a running maximum and sum for each query
  bool is_cached = false;
  std::int64_t window = 0;

  [[nodiscard]] bool uses_matrix_unit() const { return whole_rows.sum_scores.ops.empty(); }
  /// A weight can be quantised only once the sum of its whole row is known.
  [[nodiscard]] bool needs_whole_rows() const { return !whole_rows.normalise.ops.empty(); }
};

struct Kernel;

/// Runs the kernels of `step` many times, between those of `first` and `last`. The enclosing kernel
/// has no axes, and one access for each buffer that they use; their offsets count from its. An
/// input that they write is scratch memory, which no later kernel may read.
struct LoopWork {
  std::vector<Kernel> first;
  std::vector<Kernel> step;
  std::vector<Kernel> last;
  std::int64_t steps = 1;
  std::int64_t reserved_bytes = 0;  // of VTCM, so that weights can stay there for all the steps
};

struct Kernel {
  int layer = 0;
  std::vector<Axis> axes;  // outermost first; the reduced ones last
  std::vector<Access> inputs;
  Access output;
  std::variant<MatrixWork, VectorWork, AttentionWork, LoopWork> work;

  /// Accesses are numbered with the inputs first and the output last.
  [[nodiscard]] int output_access() const { return static_cast<int>(inputs.size()); }
  [[nodiscard]] int access_count() const { return output_access() + 1; }
  [[nodiscard]] const Access& access(int number) const {
    return number == output_access() ? output : inputs[number];
  }
};

struct LoweredGraph {
  std::vector<Buffer> buffers;
  std::vector<Kernel> kernels;  // in the order that they run
  std::vector<LayerInfo> layers;
  std::int64_t constant_bytes = 0;
  std::vector<std::uint8_t> constants;  // empty if the model's weights are absent
  OptimisationCounts applied;
  CacheInfo cache;
  int length_argument = 0;  // of the job, if there is a cache
};

/// The axis that is_indexed, or -1.
int indexed_axis(const Kernel& kernel);

/// How many indices the nest reaches outside the dimension's extent, on both sides together.
std::int64_t padding_indices(const Dimension& dimension, const std::vector<Axis>& axes);
/// Whether some point of the nest indexes the dimension outside its extent.
bool has_padding(const Dimension& dimension, const std::vector<Axis>& axes);
bool has_padding(const Access& access, const std::vector<Axis>& axes);

/// The distance from the start of the access's first element to the end of its last, in bytes.
std::int64_t reach_of(const Access& access);
/// The bytes of all its elements.
std::int64_t volume_of(const Access& access);

/// How far one step along `axis` moves the dimension's index.
std::int64_t step_along(const Dimension& dimension, int axis);
/// Whether the axis moves any of the access's dimensions.
bool moves_along(const Access& access, int axis);

}  // namespace vnpu::compiler
