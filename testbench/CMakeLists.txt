# Each folder is a library of its own.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS folders)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
