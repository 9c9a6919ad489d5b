#pragma once

#include <cstdint>
#include <span>

#include "hw_models/datapath/pending_writes.hpp"
#include "hw_models/datapath/scratch_buffer.hpp"
#include "spec/commands/encoding.hpp"

namespace vnpu::hw {

/// The arithmetic of one matrix unit, with its accumulators. It shares nothing with any other.
class MatrixDatapath {
 public:
  /// Replaces `result` with what the command writes. check_matrix must have accepted the command
  /// for `vtcm`, which starts at the job's base.
  void execute(const command::MatrixMultiply& command, std::span<const std::uint8_t> vtcm,
               PendingWrites& result);

 private:
  class Execution;

  ScratchBuffer accumulators_;  // by panel, then position, then column
  ScratchBuffer windows_;
  ScratchBuffer widened_windows_;
  ScratchBuffer weights_;
};

}  // namespace vnpu::hw
