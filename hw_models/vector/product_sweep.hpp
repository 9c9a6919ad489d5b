// Sweeps that only sum the products of two streams of f32, as matrix products and convolutions in
// f32 do. The host runs such a sweep as one step, with the sums in its registers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "spec/commands/vector_dataflow.hpp"
#include "spec/commands/vector_nest.hpp"

namespace vnpu::hw {

class StripCursor;
struct StripProgram;

struct ProductSweep {
  struct Factor {
    int load = 0;                 // its step in the vector program
    bool varies_by_lane = false;  // then its lanes are consecutive
    int function = 0;             // this and the guards are set by the translation to strips
    std::int64_t guards = 0;
  };

  /// With outer lanes, the second varies by lane.
  std::array<Factor, 2> factors;
  int reduction = 0;  // its step
  Lanes lanes{};
  NestVector extents{};

  /// Whether rows of a strip can share the loads of the second factor, so that it pays to have
  /// many short rows.
  [[nodiscard]] bool wants_short_rows() const {
    return lanes == Lanes::outer && !factors[0].varies_by_lane;
  }
};

/// The program's only sweep, if it is of this kind.
std::optional<ProductSweep> find_product_sweep(const VectorProgram& program,
                                               const command::VectorRun& run,
                                               const Dataflow& dataflow);

/// Runs the program's product sweep for the cursor's strip. `fallbacks` are the strips that the
/// factors take where a guard fails.
void sum_products(const StripProgram& program, const StripCursor& cursor,
                  std::span<const std::uint8_t> vtcm,
                  const std::array<const std::uint8_t*, 2>& fallbacks, std::uint8_t* result);

}  // namespace vnpu::hw
