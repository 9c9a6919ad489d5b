# The estimator and the simulator may not see each other, so they are compared here.
vnpu_add_library(
  vnpu_calibration
  SOURCES calibration.cpp micro_benchmarks.cpp
  PUBLIC vnpu_estimator
  PRIVATE vnpu_assembly vnpu_harness)

vnpu_add_test(
  estimate_range_test
  SOURCES tests/estimate_range_test.cpp
  LIBRARIES vnpu_assembly vnpu_estimator vnpu_harness vnpu_report)
