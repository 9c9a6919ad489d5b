// Transfers that stand between kernels.
#pragma once

#include <span>
#include <vector>

#include "compiler/backend/codegen/synchroniser.hpp"
#include "compiler/backend/scheduling/schedule.hpp"

namespace vnpu::compiler {

/// A byte in VTCM or from a job argument.
struct Location {
  int argument = Region::kVtcm;
  std::int64_t byte = 0;

  bool operator==(const Location&) const = default;
};

struct Copy {
  Access box;  // only its type, extents and strides count, which are the same at both ends
  Location source;
  Location destination;
  CoreSet cores = 0;  // whose VTCM it writes, unless that is the own core's alone
};

Access run_of_bytes(std::int64_t bytes);

int track_of(Transfer::Kind kind);

/// The runs of transfers that are of one kind and for one layer.
std::vector<std::span<const Transfer>> transfer_batches(std::span<const Transfer> transfers);

/// Copies that do not depend on one another, behind one signal.
void emit_copies(StreamBuilder& stream, Synchroniser& synchroniser, int track,
                 std::span<const Copy> copies);

}  // namespace vnpu::compiler
