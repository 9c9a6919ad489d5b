# The same sources build for the host and for the control CPU.
set(VNPU_FIRMWARE_SOURCES
    driver/dma.c
    driver/events.c
    driver/ring.c
    driver/status.c
    driver/system.c
    runtime/lifecycle.c
    runtime/memory.c
    runtime/model.c
    runtime/page_pool.c
    runtime/page_table.c
    runtime/queues.c
    runtime/requests.c
    runtime/scheduler.c
    runtime/vtcm.c)

vnpu_add_library(
  vnpu_firmware
  SOURCES ${VNPU_FIRMWARE_SOURCES}
  PUBLIC vnpu_program_format vnpu_register_headers)
target_compile_options(vnpu_firmware PRIVATE -ffreestanding)

vnpu_add_test(
  firmware_test
  SOURCES tests/driver_test.cpp tests/runtime_test.cpp
  LIBRARIES vnpu_firmware vnpu_program vnpu_registers)

include(rv32/rv32.cmake)
find_program(VNPU_RV32_GCC riscv64-unknown-elf-gcc)
find_program(VNPU_RV32_AR riscv64-unknown-elf-ar)
if(VNPU_RV32_GCC AND VNPU_RV32_AR)
  vnpu_add_rv32_library(${VNPU_FIRMWARE_SOURCES} ${VNPU_PROGRAM_FORMAT_SOURCES} rv32/console.c
                        rv32/interrupts.c rv32/platform.c rv32/string.c)
else()
  message(STATUS "No riscv64-unknown-elf-gcc: firmware for the control CPU is not built")
endif()

# Their names might be taken in a project that fetches this one.
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(linux)
  foreach(demo watchdog_off power_and_clocks address_self_test dma_copy move_compute_write_back)
    vnpu_add_rv32_firmware(${demo} SOURCES demos/${demo}.c demos/bring_up.c)
  endforeach()
  vnpu_add_rv32_firmware(first_model SOURCES demos/first_model.c)
  vnpu_add_rv32_firmware(model_by_registers SOURCES demos/model_by_registers.c demos/bring_up.c)
endif()
