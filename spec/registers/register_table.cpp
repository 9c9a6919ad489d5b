#include "spec/registers/register_table.hpp"

#include <algorithm>

namespace vnpu {

const RegisterInfo* find_register(std::uint64_t offset) {
  const auto table = register_table();
  const auto found = std::partition_point(
      table.begin(), table.end(), [&](const RegisterInfo& info) { return info.offset < offset; });
  return found != table.end() && found->offset == offset ? &*found : nullptr;
}

}  // namespace vnpu
