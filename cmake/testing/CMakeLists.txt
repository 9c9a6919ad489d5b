find_package(Catch2 REQUIRED)

# An object library, so that its main() is linked in preference to the one in libsystemc.
add_library(vnpu_testing OBJECT catch_main.cpp test_files.cpp)
vnpu_configure_target(vnpu_testing)
target_link_libraries(vnpu_testing PUBLIC Catch2::Catch2)
target_compile_options(vnpu_testing PRIVATE -O0)
set_target_properties(vnpu_testing PROPERTIES UNITY_BUILD OFF)
set_source_files_properties(test_files.cpp PROPERTIES COMPILE_DEFINITIONS
                                                      VNPU_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
