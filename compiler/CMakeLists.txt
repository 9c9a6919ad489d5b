add_subdirectory(graph)
add_subdirectory(stream)
add_subdirectory(assembly)
