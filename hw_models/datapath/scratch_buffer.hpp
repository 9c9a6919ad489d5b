// Working memory for the arithmetic of the host.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

namespace vnpu::hw {

/// Host memory that only grows. It is aligned for SIMD, and has room after its end for a kernel
/// to finish a vector.
class ScratchBuffer {
 public:
  static constexpr std::int64_t kAlignment = 64;
  static constexpr std::int64_t kSlackBytes = 256;

  /// Makes room for `count` elements. Only the first `kept_bytes` bytes are sure to survive.
  template <typename Element = std::uint8_t>
  Element* reserve(std::int64_t count, std::int64_t kept_bytes = 0) {
    const std::int64_t bytes = count * static_cast<std::int64_t>(sizeof(Element));
    if (bytes > capacity_bytes_) {
      grow(bytes, kept_bytes);
    }
    return reinterpret_cast<Element*>(memory_.get());
  }

  const std::uint8_t* data() const { return memory_.get(); }

 private:
  struct Free {
    void operator()(std::uint8_t* memory) const { std::free(memory); }
  };

  void grow(std::int64_t bytes, std::int64_t kept_bytes);

  std::unique_ptr<std::uint8_t, Free> memory_;
  std::int64_t capacity_bytes_ = -1;
};

}  // namespace vnpu::hw
