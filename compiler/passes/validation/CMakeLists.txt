vnpu_add_library(
  vnpu_validation
  SOURCES loss_search.cpp pass_check.cpp precision_loss.cpp
  PUBLIC vnpu_passes vnpu_reference)
