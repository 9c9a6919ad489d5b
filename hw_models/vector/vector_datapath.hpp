#pragma once

#include <cstdint>
#include <span>

#include "hw_models/datapath/pending_writes.hpp"
#include "hw_models/datapath/scratch_buffer.hpp"
#include "spec/commands/vector_program.hpp"

namespace vnpu::hw {

/// The arithmetic of one vector unit. It shares nothing with any other.
class VectorDatapath {
 public:
  /// Replaces `result` with what the run writes. check_vector must have accepted the run for
  /// `vtcm`, which starts at the job's base.
  void execute(const VectorProgram& program, const command::VectorRun& run,
               std::span<const std::uint8_t> vtcm, PendingWrites& result);

 private:
  ScratchBuffer strips_;
};

}  // namespace vnpu::hw
