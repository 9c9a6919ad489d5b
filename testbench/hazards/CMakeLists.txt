vnpu_add_library(
  vnpu_hazards
  SOURCES hazard_detector.cpp
  PUBLIC vnpu_registers vnpu_verifier)

vnpu_add_test(
  hazard_detector_test
  SOURCES tests/hazard_detector_test.cpp tests/several_cores_test.cpp
  LIBRARIES vnpu_assembly vnpu_estimator vnpu_harness vnpu_hazards)
