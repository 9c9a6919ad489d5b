#pragma once

#include "spec/program/program.hpp"

// Maps the keys of each directive to the fields of its record, for both the assembler and the
// disassembler.

namespace vnpu::compiler {

template <typename Visit>
void each_key(Fingerprint& hardware, Visit visit) {
  visit("command_set_version", hardware.command_set_version);
  visit("vtcm_bytes", hardware.vtcm_bytes);
  visit("vector_units", hardware.vector_units);
  visit("dma_channels", hardware.dma_channels);
  visit("accumulators", hardware.accumulators);
  visit("sparsity", hardware.sparsity);
  visit("cores", hardware.cores);
}

template <typename Visit>
void each_key(TensorInfo& tensor, Visit visit) {
  visit("name", tensor.name);
  visit("type", tensor.type);
  visit("shape", tensor.shape);
}

template <typename Visit>
void each_key(MemoryInfo& memory, Visit visit) {
  visit("peak_vtcm_bytes", memory.peak_vtcm_bytes);
  visit("spill_bytes", memory.spill_bytes);
  visit("fill_bytes", memory.fill_bytes);
  visit("spill_fill_buffer_size", memory.spill_fill_buffer_size);
}

template <typename Visit>
void each_key(CacheInfo& cache, Visit visit) {
  visit("tensors", cache.tensors);
  visit("most_length", cache.most_length);
}

template <typename Visit>
void each_key(PatternInfo& pattern, Visit visit) {
  visit("kind", pattern.kind);
  visit("node", pattern.node);
  visit("detail", pattern.detail);
}

template <typename Visit>
void each_key(ProgramNotes& notes, Visit visit) {
  visit("model_hash", notes.model_hash);
  visit("target", notes.target_name);
  visit("precision", notes.precision);
  visit("unavoidable_bytes", notes.unavoidable_bytes);
  visit("narrowings", notes.narrowings);
  visit("spill_free_vtcm_bytes", notes.spill_free_vtcm_bytes);
  visit("placement", notes.placement);
  visit("placed_bytes", notes.placed_bytes);
  visit("least_placed_bytes", notes.least_placed_bytes);
}

template <typename Visit>
void each_key(SpillInfo& spill, Visit visit) {
  visit("tensor", spill.tensor);
  visit("bytes", spill.bytes);
  visit("reason", spill.reason);
}

template <typename Visit>
void each_key(OptimisationInfo& optimisation, Visit visit) {
  visit("name", optimisation.name);
  visit("enabled", optimisation.enabled);
  visit("effect", optimisation.effect);
}

template <typename Visit>
void each_key(LayerInfo& layer, Visit visit) {
  visit("name", layer.name);
  visit("macs", layer.macs);
  visit("mac_type", layer.mac_type);
  visit("split", layer.split);
  visit("weight_format", layer.weight_format);
  visit("nodes", layer.onnx_nodes);
  visit("operator", layer.operator_type);
  visit("operands", layer.operands);
  visit("input_channels", layer.input_channels);
  visit("output_channels", layer.output_channels);
  visit("unavoidable_bytes", layer.demand.unavoidable_bytes);
  visit("vector_operations", layer.demand.vector_operations);
  visit("vector_operation_bytes", layer.demand.vector_operation_bytes);
  visit("vector_operand_bytes", layer.demand.vector_operand_bytes);
  visit("result", layer.result);
  visit("gives_scores", layer.gives_scores);
}

}  // namespace vnpu::compiler
