#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "spec/data_type.hpp"
#include "spec/target/target.hpp"

// A compiled program in memory: its commands, constants, inputs, outputs and notes.

namespace vnpu {

/// The hardware values on which a program's correctness depends. The driver refuses a device that
/// differs in any of them, except that the device may have more cores or a newer command set.
struct Fingerprint {
  std::int64_t command_set_version = 0;
  std::int64_t vtcm_bytes = 0;  // usable
  std::int64_t vector_units = 0;
  std::int64_t dma_channels = 0;
  std::int64_t accumulators = 0;
  std::int64_t sparsity = 0;
  std::int64_t cores = 1;

  bool operator==(const Fingerprint&) const = default;
};

inline Fingerprint fingerprint_of(const Target& target) {
  return {.command_set_version = kCommandSetVersion,
          .vtcm_bytes = target.vtcm.usable_bytes,
          .vector_units = target.vector.units,
          .dma_channels = target.dma.channels,
          .accumulators = target.matrix.accumulators,
          .sparsity = target.matrix.sparsity,
          .cores = target.cores};
}

/// The part of `target` that a program with the fingerprint `needs` would get: all but the cores
/// and the versions of the command set that it has no use for.
inline Fingerprint hardware_for(const Fingerprint& needs, const Target& target) {
  Fingerprint hardware = fingerprint_of(target);
  hardware.cores = std::min(hardware.cores, needs.cores);
  hardware.command_set_version = std::clamp<std::int64_t>(
      needs.command_set_version, kCommandSetVersion, kNewestCommandSetVersion);
  return hardware;
}

/// Whether the driver would accept such a program on `target`.
inline bool runs_on(const Fingerprint& needs, const Target& target) {
  return hardware_for(needs, target) == needs;
}

/// A job's arguments are device addresses: the constants, the spill/fill buffer, each input, then
/// each output. The driver aligns the first two to kBufferAlignment.
inline constexpr int kConstantsArgument = 0;
inline constexpr int kSpillArgument = 1;
inline constexpr int kFirstTensorArgument = 2;
inline constexpr std::int64_t kBufferAlignment = 4096;

/// An input or output: dense and row-major, in the model's own type.
struct TensorInfo {
  std::string name;
  DataType type = DataType::f32;
  std::vector<std::int64_t> shape;

  bool operator==(const TensorInfo&) const = default;
};

struct MemoryInfo {
  std::int64_t peak_vtcm_bytes = 0;         // the program uses only VTCM below this offset
  std::int64_t spill_bytes = 0;             // written to the spill/fill buffer by one run
  std::int64_t fill_bytes = 0;              // read from it
  std::int64_t spill_fill_buffer_size = 0;  // 0 if nothing spills

  bool operator==(const MemoryInfo&) const = default;
};

/// A program's last `tensors` outputs may be a cache, which keeps its contents from job to job. The
/// job then has one more argument after the outputs: its length, the number of rows already in the
/// cache.
struct CacheInfo {
  std::int64_t tensors = 0;
  std::int64_t most_length = 0;

  bool operator==(const CacheInfo&) const = default;
};

/// What the graph asks of a layer beside its MACs, however it is compiled.
struct LayerDemand {
  std::int64_t unavoidable_bytes = 0;       // its share of the weights, inputs and outputs
  std::int64_t vector_operations = 0;       // on single elements
  std::int64_t vector_operation_bytes = 0;  // the same, each counted by the size of its element
  std::int64_t vector_operand_bytes = 0;    // read and written by them, each byte once

  LayerDemand& operator+=(const LayerDemand& other) {
    unavoidable_bytes += other.unavoidable_bytes;
    vector_operations += other.vector_operations;
    vector_operation_bytes += other.vector_operation_bytes;
    vector_operand_bytes += other.vector_operand_bytes;
    return *this;
  }

  bool operator==(const LayerDemand&) const = default;
};

struct LayerInfo {
  std::string name;
  std::vector<std::string> onnx_nodes;
  std::int64_t macs = 0;                             // without padding
  DataType mac_type = DataType::i8;                  // of the activations
  WeightFormat weight_format = WeightFormat::plain;  // with mac_type, selects the peak rate
  std::string split;                  // over several cores: "space", "channel", "head", or a mix
  std::string operator_type;          // "Conv", "Add+Relu"; empty if the layer is not described
  std::vector<std::string> operands;  // its inputs and then its output: "u8[1x64x56x56]"
  std::int64_t input_channels = 0;    // of a product, in each group
  std::int64_t output_channels = 0;
  LayerDemand demand;
  std::string result;         // the model's name for it, if it is a float
  bool gives_scores = false;  // only a softmax needs the result, so -infinity may be meant

  bool operator==(const LayerInfo&) const = default;
};

/// Commands from `offset` up to the next span belong to `layer`. A layer may have several spans.
struct LayerSpan {
  std::int64_t offset = 0;
  std::int64_t layer = 0;

  bool operator==(const LayerSpan&) const = default;
};

/// A tensor that goes through DDR between two layers.
struct SpillInfo {
  std::string tensor;
  std::int64_t bytes = 0;
  std::string reason;

  bool operator==(const SpillInfo&) const = default;
};

struct OptimisationInfo {
  std::string name;
  bool enabled = true;
  std::string effect;

  bool operator==(const OptimisationInfo&) const = default;
};

/// A structure that the compiler recognised in the model.
struct PatternInfo {
  std::string kind;  // such as "attention"
  std::string node;  // its main ONNX node
  std::string detail;

  bool operator==(const PatternInfo&) const = default;
};

/// Optional information for reports and tools. Neither the driver nor the hardware reads it.
struct ProgramNotes {
  std::string model_hash;
  std::string target_name;
  std::string precision;
  std::vector<LayerInfo> layers;
  std::vector<LayerSpan> spans;         // by rising offset
  std::vector<std::string> narrowings;  // a sentence for each loss of precision
  std::int64_t unavoidable_bytes = 0;   // weights, inputs and outputs, each moved once
  std::vector<SpillInfo> spills;
  std::int64_t spill_free_vtcm_bytes = 0;  // the least usable VTCM found to avoid spills, or 0
  std::string placement;                   // the method
  std::int64_t placed_bytes = 0;           // spilled and filled, counting each use once
  std::int64_t least_placed_bytes = 0;     // a proven lower bound on that
  std::vector<OptimisationInfo> optimisations;
  std::vector<PatternInfo> patterns;
  /// The first of the narrowings in which a constant loses range that may change the outputs.
  std::string range_loss;

  [[nodiscard]] double optimality_gap() const {
    const auto unproven = static_cast<double>(placed_bytes - least_placed_bytes);
    return placed_bytes == 0 ? 0 : unproven / static_cast<double>(placed_bytes);
  }

  bool operator==(const ProgramNotes&) const = default;
};

/// A compiled model: the contents of a .vnpu file.
struct Program {
  Fingerprint fingerprint;
  std::vector<std::uint8_t> commands;
  std::int64_t constant_bytes = 0;
  std::vector<std::uint8_t> constants;  // empty if the weights were absent: timing mode only
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  MemoryInfo memory;
  ProgramNotes notes;
  CacheInfo cache;
  /// The job length that tools assume when they follow the stream; -1 means the maximum. It is not
  /// stored in the file.
  std::int64_t assumed_length = -1;

  [[nodiscard]] bool lacks_constants() const { return constant_bytes > 0 && constants.empty(); }

  bool operator==(const Program&) const = default;
};

}  // namespace vnpu
