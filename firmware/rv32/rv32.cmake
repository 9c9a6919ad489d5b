# Builds for the control CPU. CMake has one C compiler to a project, so these are custom commands.
# Everything lands in build/PRESET/firmware.

set(VNPU_RV32_DIR ${PROJECT_BINARY_DIR}/firmware CACHE INTERNAL "")
# With rv32imc_zicsr instead of the older ISA specification, GCC picks the wrong libgcc.
set(VNPU_RV32_MACHINE -misa-spec=2.2 -march=rv32imc -mabi=ilp32 CACHE INTERNAL "")

# Compiles each of the further arguments, and lists the object files in `objects`.
function(vnpu_compile_rv32 name objects)
  set(folder ${VNPU_RV32_DIR}/${name}.objects)
  file(MAKE_DIRECTORY ${folder})
  set(all "")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    file(RELATIVE_PATH relative ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${relative} stem)
    add_custom_command(
      OUTPUT ${folder}/${stem}.o
      COMMAND
        ${VNPU_RV32_GCC} ${VNPU_RV32_MACHINE} -std=c11 -ffreestanding -O2 -g -ffunction-sections
        -fdata-sections ${VNPU_WARNINGS} -I${PROJECT_SOURCE_DIR} -I${VNPU_GENERATED_DIR} -MD -MF
        ${folder}/${stem}.d -c ${source} -o ${folder}/${stem}.o
      DEPENDS ${source} vnpu_generate_registers vnpu_generate_c_commands
      DEPFILE ${folder}/${stem}.d
      COMMENT "Compiling ${relative} for RV32"
      VERBATIM)
    list(APPEND all ${folder}/${stem}.o)
  endforeach()
  set(${objects} ${all} PARENT_SCOPE)
endfunction()

# vnpu_add_rv32_library(SOURCE...): libvnpu_rv32.a, with the start-up code, and link.ld beside it.
function(vnpu_add_rv32_library)
  set(template ${PROJECT_SOURCE_DIR}/firmware/template)
  vnpu_compile_rv32(library objects ${template}/start.S ${ARGN})
  add_custom_command(
    OUTPUT ${VNPU_RV32_DIR}/libvnpu_rv32.a
    COMMAND ${CMAKE_COMMAND} -E rm -f ${VNPU_RV32_DIR}/libvnpu_rv32.a
    COMMAND ${VNPU_RV32_AR} rcsD ${VNPU_RV32_DIR}/libvnpu_rv32.a ${objects}
    DEPENDS ${objects}
    COMMENT "Archiving the RV32 library"
    VERBATIM)
  add_custom_command(
    OUTPUT ${VNPU_RV32_DIR}/link.ld
    COMMAND ${VNPU_RV32_GCC} -I${PROJECT_SOURCE_DIR} -E -P -undef -x c ${template}/link.lds -o
            ${VNPU_RV32_DIR}/link.ld
    DEPENDS ${template}/link.lds ${PROJECT_SOURCE_DIR}/spec/address_map.h
    COMMENT "Preparing the RV32 linker script"
    VERBATIM)
  add_custom_target(vnpu_rv32 ALL DEPENDS ${VNPU_RV32_DIR}/libvnpu_rv32.a ${VNPU_RV32_DIR}/link.ld)
endfunction()

# vnpu_add_rv32_firmware(NAME SOURCES file...): the target NAME, which makes NAME.elf in
# VNPU_RV32_DIR. Without a cross compiler there is no such target.
function(vnpu_add_rv32_firmware name)
  if(NOT TARGET vnpu_rv32)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES")
  vnpu_compile_rv32(${name} objects ${arg_SOURCES})
  add_custom_command(
    OUTPUT ${VNPU_RV32_DIR}/${name}.elf
    COMMAND ${VNPU_RV32_GCC} ${VNPU_RV32_MACHINE} -nostdlib -T ${VNPU_RV32_DIR}/link.ld
            -Wl,--gc-sections ${objects} ${VNPU_RV32_DIR}/libvnpu_rv32.a -lgcc -o
            ${VNPU_RV32_DIR}/${name}.elf
    DEPENDS ${objects} vnpu_rv32 ${VNPU_RV32_DIR}/libvnpu_rv32.a ${VNPU_RV32_DIR}/link.ld
    COMMENT "Linking ${name}.elf"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${VNPU_RV32_DIR}/${name}.elf)
endfunction()
