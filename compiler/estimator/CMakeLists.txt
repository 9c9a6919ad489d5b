vnpu_add_library(
  vnpu_estimator
  SOURCES channel_model.cpp
          compute_price.cpp
          estimator.cpp
          matrix_price.cpp
          memory_model.cpp
          task_list.cpp
          timeline.cpp
          transfer_price.cpp
          vector_price.cpp
  PUBLIC vnpu_commands
  PRIVATE vnpu_stream vnpu_register_headers)

vnpu_add_test(
  estimator_test
  SOURCES tests/estimator_test.cpp
  LIBRARIES vnpu_assembly vnpu_estimator vnpu_stream)
