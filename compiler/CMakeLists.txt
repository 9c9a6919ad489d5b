add_subdirectory(stream)
add_subdirectory(assembly)
