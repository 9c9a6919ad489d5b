vnpu_add_library(
  vnpu_stream
  SOURCES traffic.cpp walker.cpp
  PUBLIC vnpu_commands)
