// Keeps DMA runs long where no tiling can: a view with gaps moves in short runs however it is cut.
#pragma once

#include <optional>
#include <vector>

#include "compiler/backend/lowering/view.hpp"
#include "compiler/cost/kernels/tile_costs.hpp"

namespace vnpu::compiler {

/// Of a view whose buffer, which it fills, is yet to be made.
inline constexpr BufferId kNoBuffer = -1;

/// How the parts of a Concat come together.
enum class Joining : std::uint8_t {
  in_place,   // each is written into the result, in the layout that the result should have
  planar,     // likewise, but the Concat's axis is outermost, so that each part is one run
  by_kernel,  // each has a buffer of its own, and one kernel interleaves them on chip
};

/// Weighs short runs against their alternatives, for the buffers that are likely to be in DDR.
/// Costs are in bytes: as many as would stream in the same time.
class TransferAdvisor {
 public:
  /// One input of a Concat.
  struct Part {
    Shape shape;
    bool is_product = false;  // the matrix unit can only write its columns side by side
    bool is_stored = false;   // it already lies elsewhere, and must be copied in any case
  };

  /// `buffers` may grow meanwhile. Those over `spilling_share` of VTCM are taken to be in DDR.
  TransferAdvisor(const Target& target, const std::vector<Buffer>& buffers, double spilling_share)
      : target_(target),
        buffers_(buffers),
        most_resident_bytes_(spilling_share *
                             static_cast<double>(target.vtcm.usable_bytes * target.cores)) {}

  [[nodiscard]] double most_resident_bytes() const { return most_resident_bytes_; }

  double load_cost(const View& view) { return cost_of(view, is_in_ddr(view), false); }

  /// Whether a product should read a dense copy of the view.
  bool is_worth_compacting(const View& view);

  /// The cheapest way to make `whole`. If it `needs_its_layout`, a planar one must be copied.
  Joining choose_joining(const View& whole, const std::vector<Part>& parts, bool needs_its_layout);

  /// Has vector kernels load the gaps between short runs too, where that is quicker than skipping
  /// them and nothing is still to be written there.
  void read_through_gaps(std::vector<Kernel>& kernels);

 private:
  [[nodiscard]] bool may_spill(std::int64_t bytes) const;
  [[nodiscard]] bool is_in_ddr(BufferId id) const;
  [[nodiscard]] bool is_in_ddr(const View& view) const;
  /// What a copy costs that is written and read again, for each of its bytes.
  [[nodiscard]] double passes_of_copy(const View& view) const;
  double slowdown(std::int64_t run_bytes, std::int64_t pitch_bytes, bool stores);
  double cost_of(const View& view, bool in_ddr, bool stores);
  /// What one more kernel costs, however small.
  double kernel_cost();
  bool bridge_first_gap(Access& access, const std::vector<Axis>& axes);
  const CostModel& costs();

  const Target& target_;
  const std::vector<Buffer>& buffers_;
  double most_resident_bytes_;
  std::optional<CostModel> costs_;  // most graphs never need it
};

}  // namespace vnpu::compiler
