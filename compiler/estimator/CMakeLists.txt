# The shipped cost tables are embedded, so that the executable needs no files beside it.
file(GLOB table_files CONFIGURE_DEPENDS tables/*.csv)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table_files})
foreach(file IN LISTS table_files)
  cmake_path(GET file STEM name)
  file(READ ${file} csv)
  string(APPEND shipped_tables "{\"${name}\", R\"csv(${csv})csv\"},\n")
endforeach()
configure_file(shipped_tables.cpp.in shipped_tables.cpp @ONLY)

vnpu_add_library(
  vnpu_estimator
  SOURCES compute_price.cpp
          corrections.cpp
          cost_tables.cpp
          estimator.cpp
          matrix_price.cpp
          memory_model.cpp
          shared_memory.cpp
          task_list.cpp
          timeline.cpp
          transfer_book.cpp
          transfer_price.cpp
          typical_memory.cpp
          vector_price.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/shipped_tables.cpp
  PUBLIC vnpu_commands
  PRIVATE vnpu_stream vnpu_register_headers)

vnpu_add_test(
  estimator_test
  SOURCES tests/estimator_test.cpp
  LIBRARIES vnpu_assembly vnpu_estimator vnpu_stream)
