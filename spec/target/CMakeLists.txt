# The shipped targets are embedded, so that the executable needs no files beside it.
file(GLOB shipped_files CONFIGURE_DEPENDS shipped/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped_files})
foreach(file IN LISTS shipped_files)
  cmake_path(GET file STEM name)
  file(READ ${file} toml)
  string(APPEND shipped_rows "{\"${name}\", R\"toml(${toml})toml\"},\n")
endforeach()
configure_file(shipped.cpp.in shipped.cpp @ONLY)

target_sources(vnpu_spec PRIVATE key_values.cpp keys.cpp loader.cpp target_file.cpp
                                 ${CMAKE_CURRENT_BINARY_DIR}/shipped.cpp)
target_link_libraries(vnpu_spec PRIVATE tomlplusplus::tomlplusplus)
