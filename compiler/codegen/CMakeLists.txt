vnpu_add_library(
  vnpu_codegen
  SOURCES chosen_rows.cpp
          codegen.cpp
          fragment.cpp
          kernel_emitter.cpp
          linear_scan.cpp
          matrix_tile.cpp
          stream_builder.cpp
          tile.cpp
          synchroniser.cpp
          vector_tile.cpp
  PUBLIC vnpu_schedule)
