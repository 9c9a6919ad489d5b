vnpu_add_library(
  vnpu_report
  SOURCES dram_report.cpp figures.cpp findings_report.cpp json_report.cpp layer_meter.cpp text_report.cpp text_table.cpp
  PUBLIC vnpu_dram vnpu_estimator vnpu_harness vnpu_reference vnpu_verifier
  PRIVATE nlohmann_json::nlohmann_json vnpu_tensor_io)
target_sources(vnpu_report PRIVATE accuracy_report.cpp estimate_report.cpp gaps.cpp pattern_report.cpp work_meter.cpp)

vnpu_add_test(
  report_test
  SOURCES tests/report_test.cpp
  LIBRARIES vnpu_report)
