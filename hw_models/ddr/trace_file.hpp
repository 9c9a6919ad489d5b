// Reads the memory traces of DRAMsim3 and Ramulator.
#pragma once

#include <cstdint>
#include <string>

#include "hw_models/ddr/trace_player.hpp"

namespace vnpu::hw {

/// What becomes of an address beyond the end of the DDR.
enum class HighAddresses : std::uint8_t { refuse, wrap };

/// Plays a file of lines such as `0x1000 READ 30`, `0x1000 R` or `LD 4096`. An address is an offset
/// into the DDR, and stands for the 64-byte line that holds it.
TraceResult play_trace_file(const std::string& path, const DdrTarget& target,
                            HighAddresses high = HighAddresses::refuse);

}  // namespace vnpu::hw
