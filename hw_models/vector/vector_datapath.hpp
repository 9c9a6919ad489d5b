// Computes the values of vector commands, without SystemC.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hw_models/datapath/pending_writes.hpp"
#include "hw_models/datapath/scratch_buffer.hpp"
#include "hw_models/vector/scattered_bytes.hpp"
#include "spec/commands/vector_program.hpp"

namespace vnpu::hw {

class Workers;

/// The arithmetic of one vector unit.
class VectorDatapath {
 public:
  /// Without workers, the caller does all the work. The bytes are the same.
  explicit VectorDatapath(Workers* workers = nullptr);

  /// Replaces `result` with what the run writes. check_vector must have accepted the run for
  /// `vtcm`, which starts at the job's base.
  void execute(const VectorProgram& program, const command::VectorRun& run,
               std::span<const std::uint8_t> vtcm, PendingWrites& result);

 private:
  Workers* workers_;
  std::vector<ScratchBuffer> strips_;  // by thread
  ScatteredBytes scattered_;
};

}  // namespace vnpu::hw
