#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "hw_models/vector/product_sweep.hpp"
#include "hw_models/vector/strip_operation.hpp"
#include "spec/commands/vector_nest.hpp"

// A vector program, translated for the host: each step works on whole strips.

namespace vnpu::hw {

/// The most points in a strip. A few strips of f32 fit the host's first-level cache.
inline constexpr int kStripPoints = 1024;
inline constexpr int kStripBytes = (kStripPoints + kStripBlock) * sizeof(std::int64_t);
inline constexpr int kNoStrip = -1;

enum class StripAction : std::uint8_t {
  compute,
  index,  // as i64
  inside,
  load,          // b: where a guard fails
  store,         // b: the data
  gather,        // b: the indices
  pick,          // b: where an index is outside the table; c: the indices
  scatter,       // b: the data; c: the indices. It has an operation only if it combines
  sum_products,  // the whole of a ProductSweep; b and c: where its factors' guards fail
  // With inner lanes, a strip outside a sweep has one element for each row.
  spread,           // repeats each element of a along its row
  start_partials,   // a: the identity
  absorb_partials,  // a: the partials, also the result; b: the data; c: the identity
  absorb_rows,      // the same, with an absorbing_kernel
  fold_partials,    // a: the partials, which it destroys
};

struct StripStep {
  StripAction action = StripAction::compute;
  int result = kNoStrip;
  std::array<int, 3> inputs{kNoStrip, kNoStrip, kNoStrip};
  StripOperation operation;  // a load and a spread have the fill kernel here
  std::int64_t element_bytes = 0;
  int function = 0;  // the address or the index
  std::int64_t guards = 0;
  std::int64_t table_length = 0;
  std::int64_t table_stride = 0;  // of a pick or a scatter, in bytes
};

struct StripSection {
  bool is_sweep = false;
  std::vector<StripStep> steps;
};

struct StripConstant {
  int strip = kNoStrip;
  DataType type{};
  std::int64_t bits = 0;
};

struct StripGuard {
  int function = 0;
  std::int64_t limit = 0;
};

struct StripProgram {
  Lanes lanes{};
  std::vector<StripConstant> constants;  // filled once for the whole run
  std::vector<StripSection> sections;
  std::vector<NestFunction> functions;
  std::array<StripGuard, kVectorGuards> guards{};
  std::optional<ProductSweep> product;  // then no section is a sweep
  int strips = 0;
  bool scatters = false;
};

/// For a run that check_vector accepts.
StripProgram translate_to_strips(const VectorProgram& program, const command::VectorRun& run);

}  // namespace vnpu::hw
