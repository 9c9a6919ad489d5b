vnpu_add_library(
  vnpu_checkers
  SOURCES access_checker.cpp check.cpp checkers.cpp error_checker.cpp hang_checker.cpp
          interrupt_checker.cpp polling_checker.cpp
  PUBLIC vnpu_probe)
