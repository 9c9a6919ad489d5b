vnpu_add_library(
  vnpu_bands
  SOURCES plan.cpp rows.cpp split.cpp
  PUBLIC vnpu_schedule)
