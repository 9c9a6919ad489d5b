# What other projects may use (docs/guides/embedding.md). They see vnpu_NAME as vnpu::NAME.
set(VNPU_PUBLIC_LIBRARIES checkers debugger faults firmware host_driver memory_system npu npu_probe
                          session tracing)

# Those that these include are installed too, but are not public.
set(VNPU_PUBLIC_HEADERS
    firmware/driver/access.h
    firmware/driver/device.h
    firmware/driver/platform.h
    firmware/driver/ring.h
    firmware/runtime/runtime.h
    firmware/rv32/board.h
    hw_models/common/module_log.hpp
    hw_models/matrix/matrix_unit.hpp
    hw_models/npu/block_factories.hpp
    hw_models/npu/npu.hpp
    hw_models/soc/memory_system.hpp
    hw_models/tlm/protocol_checker.hpp
    hw_models/vector/vector_unit.hpp
    spec/address_map.h
    spec/commands/vnpu_commands.h
    spec/program/program_file.hpp
    spec/program/program_format.h
    spec/registers/structures.h
    spec/registers/vnpu_ddr_registers.h
    spec/registers/vnpu_registers.h
    spec/support/error.hpp
    spec/support/files.hpp
    spec/support/log.hpp
    spec/target/loader.hpp
    testbench/checkers/checkers.hpp
    testbench/debugger/debugger.hpp
    testbench/faults/seeded_faults.hpp
    testbench/harness/driver_session.hpp
    testbench/harness/host_cache.hpp
    testbench/harness/host_cpu.hpp
    testbench/probe/npu_probe.hpp
    testbench/session/session.hpp
    testbench/tracing/register_trace.hpp
    testbench/tracing/waveform.hpp)

foreach(name IN LISTS VNPU_PUBLIC_LIBRARIES)
  add_library(vnpu::${name} ALIAS vnpu_${name})
endforeach()
add_dependencies(vnpu_firmware vnpu_generate_c_commands)
target_compile_features(vnpu_spec INTERFACE cxx_std_20)
