#include "testbench/checkers/stack_checker.hpp"

#include <fmt/core.h>

namespace vnpu::testbench {

void StackChecker::find_stack() {
  const FirmwareMap& map = driver().map;
  if (const FirmwareMap::Part* own = map.object_at(pointer_ - 1)) {
    bottom_ = own->address;
    top_ = own->address + own->bytes;
  } else {
    const FirmwareMap::Part* below = map.object_below(pointer_);
    bottom_ = below != nullptr ? below->address + below->bytes : 0;
    top_ = pointer_;
  }
}

void StackChecker::report_overflow(hw::CodeSite site) {
  const Culprit culprit = culprit_at(site, "moved the stack pointer");
  if (is_first(Check::stack_overflow, culprit)) {
    report_memory(
        Check::stack_overflow, nullptr,
        {bottom_ - 1,
         fmt::format("the stack overflows by {} bytes: it ends at {:#x}, and the stack pointer "
                     "moves to {}",
                     bottom_ - pointer_, bottom_, place(pointer_)),
         "make large variables static, bound the recursion, or enlarge the stack"},
        culprit);
  }
}

}  // namespace vnpu::testbench
