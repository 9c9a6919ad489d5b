#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "testbench/probe/probe.hpp"

// The debugger's access to device memory, VTCM and page tables. Each function throws InputError for
// a bad argument.

namespace vnpu::testbench {

struct MemoryPlace {
  bool in_vtcm = false;
  std::uint64_t address = 0;      // physical, or absolute in VTCM
  std::int64_t symbol_bytes = 0;  // from there to the end of the symbol that named it, if one did
};

/// Takes "[vtcm] ADDRESS|SYMBOL[+OFFSET]" from the front of `words`.
MemoryPlace take_place(const Probe& probe, std::span<const std::string>& words);

/// `words` is a place and perhaps a size.
std::string show_memory(const Probe& probe, int core, std::span<const std::string> words);

/// From 32-bit words, or after "bytes" from bytes.
std::vector<std::uint8_t> parse_contents(std::span<const std::string> words);
void write_memory(Probe& probe, int core, const MemoryPlace& place,
                  std::span<const std::uint8_t> bytes);

struct RingEntry {
  int first_core = 0;
  vnpu_job job{};
};

/// The job that a core is running, from its own ring or an earlier core's.
std::optional<RingEntry> running_job(const Probe& probe, int core);

/// `words` is "ADDRESS [direct|TABLE]". Shows each step of the walk.
std::string show_translation(const Probe& probe, int core, std::span<const std::string> words);

/// "0x80004000 <buffer+0x0>".
std::string address_phrase(const Probe& probe, std::uint64_t address);

}  // namespace vnpu::testbench
