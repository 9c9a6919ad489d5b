vnpu_add_library(
  vnpu_tracing
  SOURCES register_coverage.cpp register_trace.cpp waveform.cpp
  PUBLIC vnpu_probe)
