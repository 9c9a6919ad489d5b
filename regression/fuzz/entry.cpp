#include <cstddef>

#include "regression/fuzz/target.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t bytes) {
  try {
    vnpu::fuzz::try_input({data, bytes});
  } catch (const vnpu::InputError&) {
    return 0;
  }
  return 0;
}
