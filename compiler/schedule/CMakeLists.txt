vnpu_add_library(
  vnpu_schedule
  SOURCES cost.cpp
          residency.cpp
          schedule.cpp
          tiling.cpp
  PUBLIC vnpu_lowering)
