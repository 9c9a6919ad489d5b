vnpu_add_library(
  vnpu_placement
  SOURCES first_fit.cpp placement.cpp residency.cpp
  PUBLIC vnpu_spec)
