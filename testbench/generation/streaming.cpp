#include "testbench/generation/streaming.hpp"

#include <algorithm>

#include "spec/commands/codec.hpp"
#include "spec/support/arithmetic.hpp"
#include "testbench/harness/harness.hpp"

namespace vnpu::testbench {

double measure_streaming_bytes_per_s(const Target& target) {
  constexpr int kBaseRegister = 1;
  constexpr int kOffsetRegister = 2;
  constexpr int kReadsPerCore = 16;  // many refreshes long
  const std::int64_t piece = std::min(
      {kMiB, target.vtcm.usable_bytes, target.ddr.size_bytes / (2 * kReadsPerCore * target.cores)});
  Program program{.fingerprint = fingerprint_of(target),
                  .constant_bytes = target.cores * kReadsPerCore * piece,
                  .memory = {.peak_vtcm_bytes = piece}};
  const auto add = [&](const auto& typed) { encode(make_command(typed), program.commands); };
  add(command::LoadArgument{kBaseRegister, kConstantsArgument});
  add(command::LoadCore{kOffsetRegister});
  add(command::ScalarOf<Operand>{
      ScalarOperation::multiply, kOffsetRegister, {0, kOffsetRegister}, kReadsPerCore * piece});
  add(command::ScalarOf<Operand>{
      ScalarOperation::add, kBaseRegister, {0, kBaseRegister}, {0, kOffsetRegister}});
  for (int read = 0; read < kReadsPerCore; ++read) {
    add(command::DmaCopyOf<Operand>{.source_space = Space::device,
                                    .destination_space = Space::vtcm,
                                    .bytes = piece,
                                    .rows = 1,
                                    .planes = 1,
                                    .source = {read * piece, kBaseRegister}});
  }
  add(command::End{});
  const RunResult result = run_program(program, target, {}, {.mode = hw::Mode::timing});
  return static_cast<double>(program.constant_bytes) * target.core.clock_hz /
         static_cast<double>(result.cycles);
}

}  // namespace vnpu::testbench
