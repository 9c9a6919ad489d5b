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
