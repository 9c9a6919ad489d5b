# The extension vnpu._core, and the package around it.

nanobind_add_module(vnpu_python NB_DOMAIN vnpu NB_SUPPRESS_WARNINGS NOSTRIP PROTECT_STACK
                    bindings.cpp)
# Its files are written to be compiled apart, and are not ours to warn of.
set_target_properties(nanobind-static-ps PROPERTIES UNITY_BUILD OFF)
vnpu_configure_target(vnpu_python)
target_link_libraries(vnpu_python PRIVATE vnpu_compiler vnpu_onnx vnpu_performance vnpu_session)
target_compile_definitions(vnpu_python PRIVATE VNPU_PACKAGE_VERSION="${PROJECT_VERSION}")
target_link_options(vnpu_python PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set(package ${CMAKE_CURRENT_BINARY_DIR}/vnpu)
set_target_properties(vnpu_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(VNPU_SANITIZE)
  # Python could not load it. It is here for clang-tidy.
  set_target_properties(vnpu_python PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(SKBUILD)
  # scikit-build-core adds the Python files.
  install(TARGETS vnpu_python LIBRARY DESTINATION vnpu COMPONENT python)
  install(TARGETS vnpu RUNTIME DESTINATION vnpu/bin COMPONENT python)
  install(FILES vnpu_command.py DESTINATION . COMPONENT python)

  # The licences of the code that is compiled in. scripts/wheel adds those of Debian's libraries.
  function(vnpu_install_licence name file)
    install(FILES ${file} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third-party RENAME ${name}
            COMPONENT python)
  endfunction()
  get_directory_property(plotly_dir DIRECTORY ../testbench/page DEFINITION VNPU_PLOTLY_DIR)
  vnpu_install_licence(plotly ${plotly_dir}/LICENSE.txt)
  if(highs_prefix)
    vnpu_install_licence(highs ${highs_prefix}/include/LICENSE.txt)
  endif()
else()
  # Links make this folder of the build importable: add it to PYTHONPATH.
  file(MAKE_DIRECTORY ${package}/bin)
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/vnpu ${package}/bin/vnpu SYMBOLIC)
  file(GLOB sources CONFIGURE_DEPENDS vnpu/*)
  list(FILTER sources EXCLUDE REGEX "__pycache__")
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
