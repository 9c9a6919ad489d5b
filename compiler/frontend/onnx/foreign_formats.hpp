#pragma once

#include <cstdint>
#include <span>

// Recognises model files that are not ONNX.

namespace vnpu::compiler {

/// Throws InputError, with advice on converting it, if a file begins as another format does.
void refuse_foreign_format(std::span<const std::uint8_t> file);

}  // namespace vnpu::compiler
