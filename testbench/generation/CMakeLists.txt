vnpu_add_library(
  vnpu_generation
  SOURCES decoder_programs.cpp
          encoder_inputs.cpp
          generation.cpp
          generation_report.cpp
          language_model.cpp
          model_files.cpp
          streaming.cpp
          token_rules.cpp
          traffic_meter.cpp
  PUBLIC vnpu_report vnpu_tensor_io vnpu_timeline
  PRIVATE nlohmann_json::nlohmann_json vnpu_decoder vnpu_hazards)
# Nothing here is hot, and this compiles faster.
target_compile_options(vnpu_generation PRIVATE -O1)
