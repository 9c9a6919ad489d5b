vnpu_add_library(
  vnpu_datapath
  SOURCES pending_writes.cpp scratch_buffer.cpp workers.cpp
  PUBLIC vnpu_commands Threads::Threads)

# Highway, with the instruction sets that are worth their build time. AVX3_DL is not one: Highway
# 1.0.3 lets the compiler use AVX-VNNI there, which Ice Lake and Zen 4 lack. The matrix kernels
# look for AVX-512 VNNI themselves.
add_library(vnpu_highway INTERFACE)
target_link_libraries(vnpu_highway INTERFACE hwy::hwy)
target_compile_definitions(
  vnpu_highway
  INTERFACE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

# vnpu_add_simd_sources(TARGET file...): sources that are compiled once for each instruction set.
function(vnpu_add_simd_sources name)
  target_sources(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE vnpu_highway)
  set_source_files_properties(
    ${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                       COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math;-fno-strict-aliasing")
endfunction()
