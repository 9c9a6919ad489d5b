vnpu_add_library(
  vnpu_bands
  SOURCES layer_prices.cpp mix.cpp plan.cpp rows.cpp split.cpp
  PUBLIC vnpu_schedule)
