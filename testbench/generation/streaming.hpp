#pragma once

#include "spec/target/target.hpp"

namespace vnpu::testbench {

/// Simulates a job in which each core only reads consecutive bytes from DDR into its VTCM.
double measure_streaming_bytes_per_s(const Target& target);

}  // namespace vnpu::testbench
