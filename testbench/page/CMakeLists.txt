# -DVNPU_PLOTLY_DIR=... names a folder that already has plotly.min.js and its LICENSE.txt.
if(NOT VNPU_PLOTLY_DIR)
  execute_process(
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/plotly $ENV{VNPU_NO_INSTALL}
    OUTPUT_VARIABLE VNPU_PLOTLY_DIR
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set_property(
    DIRECTORY
    APPEND
    PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scripts/requirements/plotly.txt)
endif()

vnpu_add_library(
  vnpu_page
  SOURCES page.cpp
  PRIVATE vnpu_spec)
vnpu_embed(vnpu_page kPlotlyScript ${VNPU_PLOTLY_DIR}/plotly.min.js)
vnpu_embed(vnpu_page kPlotlyLicence ${VNPU_PLOTLY_DIR}/LICENSE.txt)
vnpu_embed(vnpu_page kPageScript page.js)
vnpu_embed(vnpu_page kPageStyle page.css)
