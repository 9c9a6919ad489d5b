vnpu_add_library(
  vnpu_schedule
  SOURCES check.cpp
          cost.cpp
          history.cpp
          residents.cpp
          schedule.cpp
          text.cpp
          tiling.cpp
  PUBLIC vnpu_lowering vnpu_placement)
