vnpu_add_library(
  vnpu_interconnect
  SOURCES arbiter.cpp interconnect.cpp
  PUBLIC vnpu_spec vnpu_systemc)
