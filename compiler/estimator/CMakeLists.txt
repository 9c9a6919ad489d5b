# The shipped cost tables are embedded, so that the executable needs no files beside it.
vnpu_embed_texts(shipped_tables.cpp tables/*.csv)

vnpu_add_library(
  vnpu_estimator
  SOURCES compute_price.cpp
          corrections.cpp
          cost_tables.cpp
          estimator.cpp
          matrix_price.cpp
          memory_model.cpp
          shared_memory.cpp
          task_list.cpp
          timeline.cpp
          transfer_book.cpp
          transfer_price.cpp
          typical_memory.cpp
          vector_price.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/shipped_tables.cpp
  PUBLIC vnpu_commands
  PRIVATE vnpu_stream vnpu_register_headers)

vnpu_add_test(
  estimator_test
  SOURCES tests/estimator_test.cpp
  LIBRARIES vnpu_assembly vnpu_estimator vnpu_stream)
