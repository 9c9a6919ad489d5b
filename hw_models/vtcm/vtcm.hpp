#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hw_models/common/context.hpp"
#include "hw_models/datapath/command_cost.hpp"
#include "hw_models/datapath/workers.hpp"
#include "hw_models/ddr/sparse_memory.hpp"
#include "spec/commands/region.hpp"

namespace vnpu::hw {

/// The on-chip memory, and the sharing of its banks. Each bank has one port, which moves a line a
/// cycle. An operation spreads its lines evenly over its time; while more is asked of a bank than
/// it can give, all that use it slow down in proportion.
class Vtcm {
 public:
  /// An engine's use of the banks, by one operation at a time.
  class Port {
   public:
    Port(Vtcm& vtcm, Block& owner) : vtcm_(vtcm), owner_(owner) {}

    /// Begins an operation that takes `cycles` if no bank holds it up. Addresses are from `base`.
    void begin(std::int64_t cycles, std::span<const LineTraffic> traffic, std::int64_t base);
    /// `idle` once the operation is over. Until then the owner wakes when the answer changes: it
    /// is `busy` for the operation's own cycles, and `bank_conflict` for those that were added.
    Activity poll();
    void cancel();

   private:
    friend class Vtcm;

    void spread_over_banks();

    Vtcm& vtcm_;
    Block& owner_;
    std::vector<LineTraffic> traffic_;
    std::int64_t cycles_ = 0;
    std::int64_t unhindered_end_ = 0;
    std::int64_t end_ = 0;
    double cycles_left_ = 0;  // of its own, at Vtcm::shared_since_
    double slowdown_ = 1;
    double load_bound_ = 0;      // lines a cycle that it asks of any one bank, at most
    double own_slowdown_ = 1;    // from conflicts among its own lines
    std::vector<double> loads_;  // lines a cycle by bank, at own_slowdown_; empty until needed
    bool active_ = false;
  };

  /// A command's arithmetic on other host threads. It must see its operands as they were when the
  /// command started, so a write to them waits for it.
  struct Reader {
    Workers::Batch arithmetic;
    std::vector<ByteRange> operands;  // from the start of VTCM, not of the job
  };

  explicit Vtcm(const CoreContext& context);

  void add_reader(Reader& reader) { readers_.push_back(&reader); }

  /// All of it, to read and write until the simulation goes on.
  [[nodiscard]] std::span<std::uint8_t> bytes() const;
  [[nodiscard]] std::span<const std::uint8_t> bytes_of(const AddressSpace& space) const {
    return storage_.bytes().subspan(space.vtcm_base, space.vtcm_bytes);
  }
  /// The whole space, of which only `written` may be changed.
  [[nodiscard]] std::span<std::uint8_t> bytes_to_write(const AddressSpace& space,
                                                       ByteRange written) const;

 private:
  /// Banks the progress made so far, before the set of active ports changes.
  void advance();
  void share_banks();
  bool may_conflict();

  const CoreContext& context_;
  SparseMemory storage_;
  std::vector<Reader*> readers_;
  std::vector<Port*> active_;
  std::vector<double> bank_loads_;
  std::int64_t shared_since_ = 0;
};

}  // namespace vnpu::hw
