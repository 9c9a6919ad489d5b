// Computes the values of matrix commands, without SystemC.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hw_models/datapath/pending_writes.hpp"
#include "hw_models/datapath/scratch_buffer.hpp"
#include "spec/commands/encoding.hpp"

namespace vnpu::hw {

class Workers;

/// The arithmetic of one matrix unit, with its accumulators.
class MatrixDatapath {
 public:
  /// Without workers, the caller does all the work. The bytes are the same.
  explicit MatrixDatapath(Workers* workers = nullptr);

  /// Replaces `result` with what the command writes. check_matrix must have accepted the command
  /// for `vtcm`, which starts at the job's base.
  void execute(const command::MatrixMultiply& command, std::span<const std::uint8_t> vtcm,
               PendingWrites& result);

 private:
  class Execution;

  struct Scratch {
    ScratchBuffer sums;
    ScratchBuffer windows;
    ScratchBuffer weights;
  };

  Workers* workers_;
  ScratchBuffer accumulators_;    // by panel, then position, then column
  std::vector<Scratch> scratch_;  // by thread
};

}  // namespace vnpu::hw
