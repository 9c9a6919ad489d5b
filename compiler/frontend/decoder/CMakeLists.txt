vnpu_add_library(
  vnpu_decoder
  SOURCES cached_attention.cpp
          causal_score.cpp
          cross_cache.cpp
          decoder.cpp
          encoder.cpp
          last_row.cpp
          positions.cpp
          quantised_cache.cpp
          signature.cpp
  PUBLIC vnpu_onnx
  PRIVATE vnpu_patterns vnpu_reference)
# Nothing here is hot, and this compiles faster.
target_compile_options(vnpu_decoder PRIVATE -O1)
