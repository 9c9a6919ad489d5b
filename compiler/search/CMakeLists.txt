vnpu_add_library(
  vnpu_search
  SOURCES attention_search.cpp
          core_search.cpp
          drafter.cpp
          helper_threads.cpp
          plan_search.cpp
          spill_free_size.cpp
  PUBLIC vnpu_backend)
