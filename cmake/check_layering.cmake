# cmake -DROOT=DIR -P check_layering.cmake: fails if a file includes what its layer may not use.

set(systemc "systemc|tlm")
set(forbidden_spec "hw_models/|firmware/|compiler/|testbench/|sc_main/|${systemc}")
set(forbidden_hw_models "firmware/|compiler/|testbench/|sc_main/")
set(forbidden_firmware "hw_models/|compiler/|testbench/|sc_main/|${systemc}")
set(forbidden_compiler "hw_models/|firmware/|testbench/|sc_main/|${systemc}")
set(forbidden_testbench "sc_main/")

foreach(layer spec hw_models firmware compiler testbench)
  file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/${layer}/*.[ch] ${ROOT}/${layer}/*.[ch]pp)
  foreach(file IN LISTS files)
    file(STRINGS ${ROOT}/${file} includes
         REGEX "^ *# *include *[<\"](\\.\\./)*(${forbidden_${layer}})")
    foreach(include IN LISTS includes)
      message(SEND_ERROR "${file}: ${layer} may not use ${include}")
    endforeach()
  endforeach()
endforeach()
