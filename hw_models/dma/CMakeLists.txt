vnpu_add_library(
  vnpu_dma
  SOURCES dma_channel.cpp dma_pipeline.cpp transfer.cpp
  PUBLIC vnpu_engine $<BUILD_INTERFACE:Boost::headers>)
