vnpu_add_library(
  vnpu_cores
  SOURCES crop.cpp
          exchange.cpp
          job_stream.cpp
          partition.cpp
          split.cpp
          split_choice.cpp
          split_prices.cpp
          steps.cpp
  PUBLIC vnpu_codegen)
