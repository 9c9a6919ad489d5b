#pragma once

#include <cstdint>

// What a testbench can see of the instructions that a control CPU executes.

namespace vnpu::hw {

/// The unit of cache operations.
inline constexpr std::uint32_t kCacheLineBytes = 64;

/// An instruction, and the number of its backtrace in the CPU's CallStack. Both are 0 on the host.
struct CodeSite {
  std::uint32_t pc = 0;
  std::uint32_t trace = 0;

  bool operator==(const CodeSite&) const = default;
};

struct CpuStore {
  std::uint64_t address = 0;
  std::uint32_t bytes = 0;  // at most 4
  std::uint32_t value = 0;
  bool is_silent = false;  // the memory already holds the value
};

/// In the order of Zicbom's encodings.
enum class CacheOperation : std::uint8_t { invalidate, clean, flush };

/// The kinds of access that a barrier orders, as in RISC-V's fence.
struct Barrier {
  static constexpr std::uint8_t kWrite = 1;
  static constexpr std::uint8_t kRead = 2;
  static constexpr std::uint8_t kDeviceWrite = 4;
  static constexpr std::uint8_t kDeviceRead = 8;

  std::uint8_t before = 15;
  std::uint8_t after = 15;

  /// Whether earlier stores and cleans reach memory before a later write to a register.
  [[nodiscard]] bool publishes() const {
    return (before & kWrite) != 0 && (after & kDeviceWrite) != 0;
  }
  /// Whether later cache operations wait for earlier reads.
  [[nodiscard]] bool acquires() const {
    return (before & (kRead | kDeviceRead)) != 0 && (after & (kRead | kWrite)) != 0;
  }
};

/// Events come in program order, before they take effect, and possibly ahead of the simulation's
/// time. Addresses are physical, and accesses to registers are not among them.
class InstructionObserver {
 public:
  virtual ~InstructionObserver() = default;

  virtual void loading(std::uint64_t address, std::uint32_t bytes, CodeSite site) = 0;
  virtual void storing(const CpuStore& store, CodeSite site) = 0;
  virtual void barrier(Barrier kind) = 0;
  /// Of the line that holds `address`.
  virtual void managing_cache(CacheOperation operation, std::uint64_t address, CodeSite site) = 0;
  /// `is_relative` if the new stack pointer was computed from the old one.
  virtual void stack_moved(std::uint32_t pointer, bool is_relative, CodeSite site) = 0;
  virtual void entered_handler() = 0;
  /// `resumes` is false if it continues elsewhere than it was interrupted, as in another task.
  virtual void left_handler(bool resumes) = 0;
  /// The firmware can tell that the NPU's line is high: it is interrupted, a wait for it ends, or
  /// it reads the line's state.
  virtual void noticed_interrupt() = 0;
  /// A debugger or the host has put bytes in memory.
  virtual void filled(std::uint64_t address, std::uint64_t bytes) = 0;
};

/// What a CPU model says of itself when it asks for an InstructionObserver.
struct CpuTraits {
  bool has_cache = false;
  /// If not, it reports no loads, and only those stores that change memory.
  bool shows_every_access = true;
};

}  // namespace vnpu::hw
