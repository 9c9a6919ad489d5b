# Every build compiles the targets, so that the linters see them. Only VNPU_FUZZ links them.

add_library(vnpu_fuzz_entry OBJECT entry.cpp)
vnpu_configure_target(vnpu_fuzz_entry)
target_link_libraries(vnpu_fuzz_entry PRIVATE vnpu_commands)

# vnpu_add_fuzzer(NAME LIBRARY): bin/fuzz_NAME, from NAME.cpp.
function(vnpu_add_fuzzer name library)
  add_library(vnpu_fuzz_${name} OBJECT ${name}.cpp)
  vnpu_configure_target(vnpu_fuzz_${name})
  target_link_libraries(vnpu_fuzz_${name} PUBLIC ${library} vnpu_commands)
  if(VNPU_FUZZ)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE vnpu_fuzz_${name} vnpu_fuzz_entry)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endfunction()

vnpu_add_fuzzer(assembler vnpu_assembly)
vnpu_add_fuzzer(backend vnpu_compiler)
vnpu_add_fuzzer(decoder vnpu_stream)
vnpu_add_fuzzer(elf vnpu_elf)
vnpu_add_fuzzer(importer vnpu_onnx)
vnpu_add_fuzzer(messages vnpu_serve_messages)
vnpu_add_fuzzer(program vnpu_program)

foreach(name IN ITEMS backend importer)
  target_sources(vnpu_fuzz_${name} PRIVATE model_mutator.cpp quick_import.cpp)
  target_link_libraries(vnpu_fuzz_${name} PUBLIC vnpu_onnx vnpu_onnx_schema vnpu_reference)
endforeach()
