// All that the back end's stages need to know about a kind of kernel. The scheduler, the
// partitioner and the code generator ask this interface, and never which kind a kernel is.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ir/kernels/tiling.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

class CostModel;
class TilingMemo;
struct KernelSite;

/// The engines that a kernel keeps busy.
enum class Engines : std::uint8_t { matrix, vector, both };

/// What the scheduler offers a kernel.
struct TilingRequest {
  std::vector<bool> staged;       // by access: whether it must be moved from or to DDR
  std::int64_t budget_bytes = 0;  // of VTCM, for the rings and the workspace
  bool search = true;             // otherwise the first tiling that fits will do
  TilingMemo* memo = nullptr;     // of earlier searches on the same target; it only saves time
};

class KernelKind {
 public:
  KernelKind() = default;
  KernelKind(const KernelKind&) = delete;
  KernelKind& operator=(const KernelKind&) = delete;
  virtual ~KernelKind() = default;

  [[nodiscard]] virtual Engines engines() const = 0;

  // What it accepts.

  /// Whether the hardware's limits allow tiles of this size, which has an extent for each axis.
  [[nodiscard]] virtual bool accepts_tile(const Kernel& kernel,
                                          const std::vector<std::int64_t>& tile,
                                          const Target& target) const = 0;
  /// Whether cores can share the kernel by cutting an axis, which is not reduced, into `parts`.
  [[nodiscard]] virtual bool accepts_cut(const Kernel& kernel, int axis, int parts) const = 0;
  /// What reports call a cut of the axis: "space", "channel" or "head".
  [[nodiscard]] virtual std::string_view name_of_cut(const Kernel& kernel, int axis) const = 0;
  /// Whether its code lets one core fetch an operand for all the cores that need it.
  [[nodiscard]] virtual bool shares_loads() const = 0;

  // Its tiles and workspace.

  /// The VTCM that it needs if nothing is resident and its tiles are the smallest.
  [[nodiscard]] virtual std::int64_t least_staging_bytes(const Kernel& kernel) const = 0;
  /// The most VTCM that it could use for tiles even if all its operands were resident.
  [[nodiscard]] virtual std::int64_t most_workspace_bytes(const Kernel& kernel) const = 0;
  /// The quickest tiling found that fits the budget, if any does.
  [[nodiscard]] virtual std::optional<Tiling> choose_tiling(const Kernel& kernel,
                                                            const TilingRequest& request,
                                                            const CostModel& model) const = 0;
  /// Adapts the tiling of the largest core's part of a kernel to another core's part.
  virtual void fit_tiling(Tiling& tiling, const Kernel& shard) const = 0;

  // Its cost.

  /// Core cycles with every operand resident.
  [[nodiscard]] virtual double resident_cycles(const Kernel& kernel,
                                               const CostModel& model) const = 0;

  // Its code.

  /// Emits the kernel's commands, with the waits that order them after earlier kernels. Throws
  /// InputError for a kernel that the commands cannot express.
  virtual void emit(const KernelSite& site) const = 0;
};

const KernelKind& kind_of(const Kernel& kernel);

}  // namespace vnpu::compiler
