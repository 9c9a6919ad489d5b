# The blocks of a core keep time in cycles, and need no SystemC.
set(blocks
    common/compute_unit.cpp
    common/context.cpp
    common/device_bus.cpp
    common/executor.cpp
    common/scheduler.cpp
    dma/dma_channel.cpp
    dma/dma_pipeline.cpp
    dma/transfer.cpp
    interrupts/interrupt_controller.cpp
    iommu/iommu.cpp
    link/link_port.cpp
    perf/performance_counters.cpp
    perf/usage.cpp
    sequencer/command_buffer.cpp
    sequencer/job_ring.cpp
    sequencer/sequencer.cpp
    system_control/system_control.cpp
    vtcm/vtcm.cpp)
list(TRANSFORM blocks PREPEND ../)

vnpu_add_library(
  vnpu_npu
  SOURCES ${blocks} core_clock.cpp device.cpp memory_port.cpp npu.cpp register_port.cpp
  PUBLIC vnpu_spec vnpu_commands vnpu_registers vnpu_systemc
  PRIVATE vnpu_datapath vnpu_matrix_datapath vnpu_sparse_memory vnpu_vector_datapath)
# One translation unit lets the blocks inline each other.
set_target_properties(vnpu_npu PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

vnpu_add_test(
  vnpu_npu_test
  SOURCES tests/execution_test.cpp tests/fault_test.cpp tests/register_test.cpp tests/rig.cpp
          tests/timing_test.cpp
  LIBRARIES vnpu_npu)
if(TARGET vnpu_npu_test)
  target_compile_definitions(
    vnpu_npu_test
    PRIVATE VNPU_REGISTER_TESTS="${VNPU_GENERATED_DIR}/spec/registers/register_tests.txt")
endif()
