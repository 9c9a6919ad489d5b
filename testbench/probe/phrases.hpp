#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "testbench/probe/probe.hpp"

// The words in which checkers, traces and the debugger describe the device and its firmware.

namespace vnpu::testbench {

/// To the nanosecond: "12.345 us".
std::string time_phrase(std::int64_t time_ps);

/// "pc 0x80000124 <write_word+0x4>, called from <submit+0x10>, <main+0x2c>". It ends at main.
std::string firmware_phrase(const FirmwareView& firmware, const CpuState& state,
                            std::size_t most_callers = SIZE_MAX);

/// "state=busy awaited=0 entries=3", or "" for a register that is one plain word. Flags that are 0
/// are left out unless `with_clear_flags`.
std::string fields_phrase(const RegisterInfo& info, std::uint32_t value, bool with_clear_flags);

/// "0x00000005 (core=1 vector=1)".
std::string value_phrase(const RegisterInfo& info, std::uint32_t value);

/// The fields that overlap `mask`: "job_done, error".
std::string field_names(const RegisterInfo& info, std::uint32_t mask);

/// The same for bits of interrupt.state.
std::string source_names(std::uint32_t sources);

/// "write dma[0].control = 0x00000001 (start=1)", with what went wrong in brackets.
std::string access_phrase(const hw::RegisterAccess& access);

/// For each engine that is not idle: a line feed, `indent`, and "dma 0: " with what it is doing.
std::string busy_engines_phrase(const Probe& probe, std::string_view indent);

/// "pin", "software", "watchdog", ...
const char* name_of(hw::ResetCause cause);

/// Whether the access reached the register, so that a write changed it.
bool took_effect(const hw::RegisterAccess& access);

/// A time such as "10us", as users give it. Throws InputError unless it is from 1 ps to a day.
std::int64_t parse_time_ps(std::string_view text);

}  // namespace vnpu::testbench
