#pragma once

#include <cstdint>
#include <utility>

#include "testbench/checkers/memory_checker.hpp"

// Follows the stack pointer from stack to stack, and finds where it runs off the bottom of one.

namespace vnpu::testbench {

/// A stack that lies in a variable ends with it. Any other ends at the variable or function below.
class StackChecker : public MemoryChecker {
 public:
  using MemoryChecker::MemoryChecker;

  /// Returns the old pointer if the new one is on the same stack, and otherwise the new one.
  std::uint32_t move(std::uint32_t pointer, bool is_relative, hw::CodeSite site) {
    const std::uint32_t old = std::exchange(pointer_, pointer);
    // Loading an address takes two instructions, of which the second is relative.
    const bool continues = is_relative && site.pc - set_at_ > kLongestInstructionBytes;
    if (continues && bottom_ <= pointer && pointer <= top_) [[likely]] {
      return old;
    }
    if (continues && pointer < bottom_) {
      if (old >= bottom_) {
        report_overflow(site);
      }
      return old;
    }
    set_at_ = is_relative ? 0 : site.pc;
    find_stack();
    return pointer;
  }

 private:
  static constexpr std::uint32_t kLongestInstructionBytes = 4;

  void find_stack();
  void report_overflow(hw::CodeSite site);

  std::uint32_t pointer_ = 0;
  std::uint32_t set_at_ = 0;  // the last instruction that replaced the pointer
  std::uint64_t bottom_ = 0;
  std::uint64_t top_ = 0;
};

}  // namespace vnpu::testbench
