vnpu_add_library(
  vnpu_schedule
  SOURCES attention_tiling.cpp
          check.cpp
          cost.cpp
          history.cpp
          kernel_order.cpp
          load_deadlines.cpp
          residents.cpp
          schedule.cpp
          text.cpp
          tile_prices.cpp
          tiling.cpp
  PUBLIC vnpu_estimator vnpu_lowering vnpu_placement)
