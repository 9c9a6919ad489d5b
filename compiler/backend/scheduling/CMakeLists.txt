# The kinds of kernel use the tile search, and the scheduler uses the kinds.
vnpu_add_library(
  vnpu_tile_search
  SOURCES tile_search.cpp tiling_memo.cpp
  PUBLIC vnpu_kernel_costs)

vnpu_add_library(
  vnpu_schedule
  SOURCES check.cpp
          history.cpp
          kernel_order.cpp
          load_deadlines.cpp
          residents.cpp
          schedule.cpp
          text.cpp
  PUBLIC vnpu_kernel_kinds vnpu_lowering vnpu_placement vnpu_tile_search)
