#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "spec/program/program.hpp"
#include "spec/target/target.hpp"
#include "testbench/probe/probe.hpp"

// Finds out which program a driver's job runs, from device memory alone.

namespace vnpu::testbench {

struct JobProgram {
  Program program;
  /// Otherwise only the commands, the cores and the VTCM are known, not the buffers or the layers.
  bool is_from_file = false;
};

/// The programs of a run's jobs. A program file is recognised if its commands run in place.
class JobPrograms {
 public:
  explicit JobPrograms(const Target& target) : fingerprint_(fingerprint_of(target)) {}

  /// For a job that the ring of `core` has just loaded. Equal jobs share the result, which lives as
  /// long as this.
  const JobProgram& find(const Probe& probe, int core, const vnpu_job& job);

 private:
  using Key = std::tuple<std::vector<std::uint8_t>, std::uint32_t, int>;  // commands, VTCM, cores

  Fingerprint fingerprint_;
  std::map<Key, JobProgram> known_;
};

}  // namespace vnpu::testbench
