vnpu_add_library(
  vnpu_debugger
  SOURCES breakpoint.cpp debugger.cpp history.cpp memory_view.cpp verbs.cpp views.cpp
  PUBLIC vnpu_probe vnpu_program
  PRIVATE vnpu_assembly vnpu_hazards)
