vnpu_add_library(
  vnpu_report
  SOURCES accuracy_report.cpp dram_report.cpp estimate_report.cpp figures.cpp findings_report.cpp
          gaps.cpp json_parts.cpp json_report.cpp layer_meter.cpp pattern_report.cpp
          targets_report.cpp text_report.cpp text_table.cpp trust.cpp work_meter.cpp
          diagnosis_report.cpp roofline_report.cpp overflow_watcher.cpp check_report.cpp
  PUBLIC vnpu_diagnosis vnpu_dram vnpu_energy vnpu_estimator vnpu_harness vnpu_reference
         vnpu_verifier
  PRIVATE nlohmann_json::nlohmann_json vnpu_passes vnpu_tensor_io)
vnpu_embed(vnpu_report kMeasuredErrors measured_errors.json)

vnpu_add_test(
  report_test
  SOURCES tests/report_test.cpp
  LIBRARIES vnpu_report)
