# vnpu_embed(TARGET NAME FILE): gives TARGET the contents of FILE as `vnpu::embedded::NAME`, a
# std::string_view that "embedded/NAME.hpp" declares. The assembler reads the file, so a large one
# costs no time.
function(vnpu_embed target name file)
  cmake_path(ABSOLUTE_PATH file)
  set(stem ${VNPU_GENERATED_DIR}/embedded/${name})
  # A compiler cache does not see the file, so the source must change with it.
  file(SHA256 ${file} hash)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  foreach(extension hpp cpp)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.${extension}.in ${stem}.${extension}
                   @ONLY)
  endforeach()
  target_sources(${target} PRIVATE ${stem}.cpp)
  set_source_files_properties(${stem}.cpp TARGET_DIRECTORY ${target}
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# vnpu_embed_texts(SOURCE PATTERN): makes SOURCE from SOURCE.in, in which @shipped_rows@ stands for a
# {"stem", "contents"} row for each file that PATTERN matches.
function(vnpu_embed_texts source pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(shipped_rows "")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    file(READ ${file} text)
    string(APPEND shipped_rows "{\"${name}\", R\"text(${text})text\"},\n")
  endforeach()
  configure_file(${source}.in ${source} @ONLY)
endfunction()
