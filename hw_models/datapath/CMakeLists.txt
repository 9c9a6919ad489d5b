vnpu_add_library(
  vnpu_datapath
  SOURCES pending_writes.cpp scratch_buffer.cpp
  PUBLIC vnpu_commands)

# vnpu_add_simd_sources(TARGET file...): sources that Highway compiles once for each instruction
# set. AVX3_DL stays off: Highway 1.0.3 lets it use AVX-VNNI, which Ice Lake and Zen 4 lack.
function(vnpu_add_simd_sources name)
  target_sources(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE hwy::hwy)
  set_source_files_properties(
    ${ARGN}
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
               COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)"
               COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math;-fno-strict-aliasing")
endfunction()
