# The estimator and the simulator may not see each other, so they are compared here.
vnpu_add_test(
  estimate_range_test
  SOURCES tests/estimate_range_test.cpp
  LIBRARIES vnpu_assembly vnpu_estimator vnpu_harness)
