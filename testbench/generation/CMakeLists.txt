vnpu_add_library(
  vnpu_generation
  SOURCES decoder_programs.cpp generation.cpp generation_report.cpp streaming.cpp traffic_meter.cpp
  PUBLIC vnpu_report vnpu_timeline
  PRIVATE nlohmann_json::nlohmann_json vnpu_decoder vnpu_hazards)
# Nothing here is hot, and this compiles faster.
target_compile_options(vnpu_generation PRIVATE -O1)
