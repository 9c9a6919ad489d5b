vnpu_add_library(
  vnpu_validation
  SOURCES loss_search.cpp pass_check.cpp precision_loss.cpp
  PUBLIC vnpu_passes vnpu_reference)
# Lets the comparison of tensors be vectorised; its results are the same.
target_compile_options(vnpu_validation PRIVATE -ftree-vectorize -fno-trapping-math)
