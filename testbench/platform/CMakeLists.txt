vnpu_add_library(
  vnpu_platform_watch
  SOURCES job_follower.cpp job_program.cpp platform_report.cpp platform_timeline.cpp
          platform_watch.cpp
  PUBLIC vnpu_checkers vnpu_debugger vnpu_faults vnpu_session vnpu_timeline vnpu_tracing
  PRIVATE nlohmann_json::nlohmann_json vnpu_hazards vnpu_report vnpu_visual)
# Nothing here is hot, and this compiles faster.
target_compile_options(vnpu_platform_watch PRIVATE -O1)
