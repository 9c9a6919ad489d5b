#include "compiler/backend/scheduling/tiling_memo.hpp"

#include <array>
#include <type_traits>
#include <utility>
#include <variant>

namespace vnpu::compiler {
namespace {

/// All that a search depends on but the budget, as bytes. The structured bindings stop compiling
/// when a structure gains a field, which must then be added or be left out on purpose.
class SearchKey {
 public:
  SearchKey(const Kernel& kernel, const TilingRequest& request) {
    constexpr std::size_t kUsualBytes = 1000;
    bytes_.reserve(kUsualBytes);
    add(request.search, kernel.axes.size(), kernel.inputs.size(), kernel.work.index());
    for (const auto& [extent, role, granule, is_stepped, is_indexed] : kernel.axes) {
      add(extent, role, granule, is_stepped, is_indexed);
    }
    for (int number = 0; number < kernel.access_count(); ++number) {
      add(static_cast<bool>(request.staged[number]));
      add_access(kernel.access(number));
    }
    if (const auto* product = std::get_if<MatrixWork>(&kernel.work)) {
      const auto& [fixed, batch_axes, depth_axis] = *product;
      command::MatrixMultiply::each_field(fixed, [&](const auto& field) { add(field); });
      add(batch_axes, depth_axis);
      return;
    }
    for (const auto& [primitive, type, result, operands, access, immediate] :
         std::get<VectorWork>(kernel.work).ops) {
      add(primitive, type, result, operands, access, immediate);
    }
  }

  [[nodiscard]] std::string bytes() && { return std::move(bytes_); }

 private:
  template <typename... Fields>
  void add(const Fields&... fields) {
    static_assert((std::has_unique_object_representations_v<Fields> && ...));
    std::array<char, (sizeof(Fields) + ...)> joined{};
    char* next = joined.data();
    ((next = std::copy_n(reinterpret_cast<const char*>(&fields), sizeof(Fields), next)), ...);
    bytes_.append(joined.data(), joined.size());
  }

  void add_access(const Access& access) {
    [[maybe_unused]] const auto& [buffer, offset, type, dimensions, choice, per_length, per_step] =
        access;
    add(type, choice, dimensions.size());
    for (const auto& [extent, stride_bytes, terms, origin, span] : dimensions) {
      add(extent, stride_bytes, origin, span, terms.size());
      for (const auto& [axis, step] : terms) {
        add(axis, step);
      }
    }
  }

  std::string bytes_;
};

}  // namespace

std::optional<Tiling> TilingMemo::recall(const Kernel& kernel, const TilingRequest& request,
                                         const Search& search) {
  const std::string key = SearchKey(kernel, request).bytes();
  std::unique_lock lock(mutex_);
  std::vector<Searched>& searches = searches_[key];
  for (const Searched& searched : searches) {
    if (searched.budget.is_like(request.budget_bytes)) {
      return searched.tiling;
    }
  }
  lock.unlock();
  StagingBudget budget(request.budget_bytes);
  std::optional<Tiling> tiling = search(budget);
  lock.lock();
  searches.push_back({budget, tiling});
  return tiling;
}

}  // namespace vnpu::compiler
