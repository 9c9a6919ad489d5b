// Gives buffers addresses, so that those live at the same time do not overlap.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/backend/placement/backtracking.hpp"
#include "compiler/backend/placement/first_fit.hpp"
#include "compiler/backend/placement/packing.hpp"

namespace vnpu::compiler {

/// A packing that grows a buffer at a time. The buffers that have addresses are always valid.
class Packer {
 public:
  Packer(std::vector<std::int64_t> ceiling_bytes, const BlockSpace& space);

  /// Returns the number of the buffer, which has no address yet.
  int add(const PackedBuffer& buffer);
  /// Gives a buffer the lowest address from `from` on that is free, if there is one.
  bool fit(int id, std::int64_t from = 0);
  /// Makes room for a buffer by backtracking over it and those around it, if that succeeds within
  /// `work`.
  bool squeeze(int id, std::int64_t work, AddressSearches& searches);
  void remove(int id);
  /// Buffers that begin or end at the same step are streamed side by side. Moves them up by less
  /// than a row, where that is free, so that they start in different banks.
  void stagger_banks();

  [[nodiscard]] std::int64_t address(int id) const { return addresses_[id]; }
  /// The buffers with addresses that are live together with `id`, from the lowest.
  [[nodiscard]] std::vector<TakenRange> neighbours(int id) const;

 private:
  void put(int id, std::int64_t address);
  [[nodiscard]] std::vector<int> surroundings(int id) const;

  PackingProblem problem_;
  std::vector<std::int64_t> ceilings_;  // by buffer
  Addresses addresses_;
  FirstFit taken_;
};

/// Addresses for all the buffers: within `capacity_bytes` if the search finds a way, otherwise as
/// low as it can.
Addresses pack_buffers(const std::vector<PackedBuffer>& buffers, std::int64_t capacity_bytes,
                       std::int64_t work);

/// The most bytes that are live at one step. No packing is lower.
std::int64_t peak_live_bytes(const std::vector<PackedBuffer>& buffers);
std::int64_t packed_height(const std::vector<PackedBuffer>& buffers, const Addresses& addresses);

}  // namespace vnpu::compiler
