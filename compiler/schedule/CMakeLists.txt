vnpu_add_library(
  vnpu_schedule
  SOURCES check.cpp
          cost.cpp
          residency.cpp
          schedule.cpp
          text.cpp
          tiling.cpp
  PUBLIC vnpu_lowering)
