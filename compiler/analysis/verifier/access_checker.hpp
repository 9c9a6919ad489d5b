#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/analysis/verifier/access_history.hpp"
#include "compiler/analysis/verifier/byte_set.hpp"
#include "compiler/analysis/verifier/findings.hpp"
#include "compiler/analysis/verifier/happens_before.hpp"

// The checks on memory accesses that the verifier and the hazard detector share.

namespace vnpu::compiler {

/// "counter 3", or "counter 3 of core 1", from a job_counter.
std::string describe_counter(const Queues& queues, std::int64_t counter);

/// Checks that each access of one job is inside a buffer, reads only bytes that were written, and
/// is ordered with every access that it conflicts with. The verifier feeds it from a walk, and the
/// hazard detector from a simulation.
class AccessChecker {
 public:
  /// `arguments` holds the device address of each of the job's buffers. With none, the buffers are
  /// unknown: any address may be used, and counts as written.
  AccessChecker(const Program& program, std::span<const std::int64_t> arguments,
                Findings& findings);

  /// Report waits and signals directly to this object.
  HappensBefore& order() { return order_; }

  /// Call when a command, or a descriptor of a chain, starts. `ordered` is a DMA transfer's flag of
  /// that name.
  void access(const CommandPlace& place, const Footprint& footprint, bool ordered,
              WorkBudget& budget);

  /// Checks that only one queue signals a counter. Otherwise a wait could not tell whose signal it
  /// had seen.
  void claim_counter(const CommandPlace& signal, std::int64_t counter);

  /// Treats every byte as written from now on, because a command that cannot be analysed may have
  /// written it.
  void assume_written() { tracks_written_ = false; }
  /// Marks VTCM from `live_bytes` on as unwritten, because another job may overwrite it.
  void preemption_point(std::int64_t live_bytes);
  /// Call when the job reaches the `end` at `offset`. Checks that its outputs are completely
  /// written.
  void finish(std::int64_t offset, WorkBudget& budget);

 private:
  struct QueueHistory {
    AccessHistory reads;
    AccessHistory writes;
  };

  struct Buffer {
    std::string name;
    Space space = Space::device;
    int core = 0;  // for VTCM, the core that owns it
    ByteRange range;
    bool is_writable = false;  // if not, the host has filled it
    bool is_output = false;
    ByteSet written;
    std::vector<QueueHistory> histories;  // by queue

    [[nodiscard]] bool is_in(Space other_space, int other_core) const {
      return space == other_space && (space == Space::device || core == other_core);
    }
  };

  void add_buffer(std::string name, Space space, std::int64_t base, std::int64_t bytes,
                  bool is_writable);
  Buffer* find_buffer(const CommandPlace& place, const Access& access, int core);
  void report_outside(const CommandPlace& place, const Access& access, int core);
  void check(const CommandPlace& place, const Access& access, const Buffer& buffer,
             WorkBudget& budget);
  void check_against(const CommandPlace& place, const Access& access, const Buffer& buffer,
                     std::span<const PastAccess> unordered, bool are_writes, WorkBudget& budget);
  [[nodiscard]] std::string describe(const CommandPlace& place, const char* operand) const;
  static std::string describe(const Buffer& buffer, const ByteRange& range);

  const Program& program_;
  Findings& findings_;
  Queues queues_;
  HappensBefore order_;
  std::deque<Buffer> buffers_;                              // each core's VTCM first
  std::vector<std::optional<CommandPlace>> first_signals_;  // by job_counter
  bool tracks_written_ = true;
};

}  // namespace vnpu::compiler
