vnpu_add_library(
  vnpu_bands
  SOURCES layer_prices.cpp mix.cpp plan.cpp rows.cpp slices.cpp split.cpp
  PUBLIC vnpu_schedule
  PRIVATE vnpu_cores)
