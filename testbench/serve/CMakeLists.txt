# What needs neither a socket nor SystemC, so that it can be fed bytes.
vnpu_add_library(
  vnpu_serve_messages
  SOURCES pci_config.cpp proxy_messages.cpp symbol_table.cpp vfio_messages.cpp
  PUBLIC vnpu_spec)

vnpu_add_library(
  vnpu_serve
  SOURCES guest_cpu.cpp
          guest_memory.cpp
          line_channel.cpp
          memory_bridge.cpp
          pci_npu.cpp
          proxy_transport.cpp
          qtest_machine.cpp
          serve.cpp
          unix_socket.cpp
          vfio_transport.cpp
  PUBLIC vnpu_npu_probe vnpu_platform_watch vnpu_serve_messages vnpu_simulation_context vnpu_soc
  PRIVATE nlohmann_json::nlohmann_json)
