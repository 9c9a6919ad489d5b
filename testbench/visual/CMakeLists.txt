vnpu_add_library(
  vnpu_visual
  SOURCES html_report.cpp perfetto_trace.cpp plot_data.cpp
  PUBLIC vnpu_generation vnpu_report vnpu_timeline
  PRIVATE nlohmann_json::nlohmann_json vnpu_page)
vnpu_embed(vnpu_visual kDiagnosisScript diagnosis.js)
vnpu_embed(vnpu_visual kEnergyScript energy.js)
vnpu_embed(vnpu_visual kGenerationScript generation.js)
vnpu_embed(vnpu_visual kLayersScript layers.js)
vnpu_embed(vnpu_visual kPlatformScript platform.js)
vnpu_embed(vnpu_visual kReportScript report.js)
vnpu_embed(vnpu_visual kSummaryScript summary.js)
vnpu_embed(vnpu_visual kTablesScript tables.js)
vnpu_embed(vnpu_visual kTimelineScript timeline.js)
