# What `cmake --install` and `cpack` deliver. Building the target vnpu makes all of it.

include(CMakePackageConfigHelpers)
# The firmware template looks for lib/, so the libraries go there on every distribution.
set(CMAKE_INSTALL_LIBDIR lib)
include(GNUInstallDirs)

set(here ${CMAKE_CURRENT_LIST_DIR})
set(staging ${PROJECT_BINARY_DIR}/package)
set(data ${CMAKE_INSTALL_DATADIR}/vnpu)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/vnpu)
set(libraries ${CMAKE_INSTALL_LIBDIR}/vnpu)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/vnpu)

# The executable, and what goes with it
install(TARGETS vnpu)
install(CODE "
  execute_process(COMMAND \"$<TARGET_FILE:vnpu>\" --completion
                  OUTPUT_FILE \"${staging}/vnpu\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${staging}/vnpu DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY spec/target/shipped/ DESTINATION ${data}/targets)
install(DIRECTORY examples firmware/template DESTINATION ${data} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md LICENSE ${VNPU_GENERATED_DIR}/spec/registers/registers.md
              ${VNPU_GENERATED_DIR}/spec/registers/ddr_registers.md TYPE DOC)
get_directory_property(plotly_dir DIRECTORY testbench/page DEFINITION VNPU_PLOTLY_DIR)
install(FILES ${plotly_dir}/LICENSE.txt TYPE DOC RENAME LICENSE.plotly)
if(highs_prefix)
  install(FILES ${highs_prefix}/include/LICENSE.txt TYPE DOC RENAME LICENSE.highs)
  install(FILES ${highs_prefix}/lib/libhighs.a DESTINATION ${libraries})
endif()
if(TARGET vnpu_rv32)
  add_dependencies(vnpu vnpu_rv32)
  install(FILES ${VNPU_RV32_DIR}/libvnpu_rv32.a DESTINATION ${libraries})
endif()

# The public libraries, with those of ours that they link
list(TRANSFORM VNPU_PUBLIC_LIBRARIES PREPEND vnpu_ OUTPUT_VARIABLE pending)
set(exported "")
while(pending)
  list(POP_FRONT pending library)
  if(NOT library IN_LIST exported)
    list(APPEND exported ${library})
    get_target_property(linked ${library} INTERFACE_LINK_LIBRARIES)
    if("$<LINK_ONLY:Boost::headers>" IN_LIST linked) # it has nothing to link
      list(REMOVE_ITEM linked "$<LINK_ONLY:Boost::headers>")
      set_property(TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES ${linked})
    endif()
    string(REGEX MATCHALL "vnpu_[a-z0-9_]+" linked "${linked}")
    list(APPEND pending ${linked})
    string(REGEX REPLACE "^vnpu_" "" name ${library})
    if(NOT name IN_LIST VNPU_PUBLIC_LIBRARIES)
      string(PREPEND name internal_)
    endif()
    set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
  endif()
endwhile()
install(TARGETS ${exported} EXPORT vnpu ARCHIVE DESTINATION ${libraries} INCLUDES DESTINATION ${headers})
install(EXPORT vnpu NAMESPACE vnpu:: FILE vnpu-targets.cmake DESTINATION ${package})
write_basic_package_version_file(${staging}/vnpu-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${here}/vnpu-config.cmake ${staging}/vnpu-config-version.cmake DESTINATION ${package})
configure_file(${here}/vnpu-systemc.cmake.in ${staging}/vnpu-systemc.cmake @ONLY)
install(FILES cmake/find_systemc.cmake ${staging}/vnpu-systemc.cmake DESTINATION ${package})
configure_file(${here}/install_headers.cmake.in ${staging}/install_headers.cmake @ONLY)
install(SCRIPT ${staging}/install_headers.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The vnpu project")
set(CPACK_PACKAGE_DIRECTORY ${staging})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Compiles ONNX models, runs them on a SystemC model of an NPU, and reports cycles.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "gcc-riscv64-unknown-elf, libfmt-dev, libhwy-dev, libprotobuf-dev, libspdlog-dev, libssl-dev, libsystemc-dev, libtomlplusplus-dev, libzip-dev, nlohmann-json3-dev, picolibc-riscv64-unknown-elf, pkg-config")
include(CPack)
