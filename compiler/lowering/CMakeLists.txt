vnpu_add_library(
  vnpu_lowering
  SOURCES attention.cpp
          check.cpp
          context.cpp
          contraction.cpp
          elementwise.cpp
          gather.cpp
          group_mapping.cpp
          kernel.cpp
          layout.cpp
          lowering.cpp
          nest.cpp
          panel_encoder.cpp
          peephole.cpp
          products.cpp
          reductions.cpp
          row_choice.cpp
          short_functions.cpp
          simplify.cpp
          text.cpp
          transcendental.cpp
          vector_builder.cpp
          view.cpp
          weights.cpp
  PUBLIC vnpu_graph)
