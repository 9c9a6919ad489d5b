vnpu_add_library(vnpu_passes SOURCES passes.cpp PUBLIC vnpu_graph)
