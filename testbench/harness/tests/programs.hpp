#pragma once

#include <string>

#include "compiler/analysis/assembly/assembly.hpp"
#include "spec/target/loader.hpp"
#include "testbench/harness/harness.hpp"

// Small programs for the tests of the harness and the runtime.
namespace vnpu::testbench {

/// A program of one input and one output of bytes. r1 to r4 hold the addresses of the constants,
/// the spill buffer, the input and the output; `body` starts at offset kBodyOffset.
inline Program program_of(const Target& target, const std::string& body, std::int64_t input_bytes,
                          std::int64_t output_bytes, const Bytes& constants = {}) {
  Program program = compiler::assemble(
      "load.argument result=r1 index=0\nload.argument result=r2 index=1\n"
      "load.argument result=r3 index=2\nload.argument result=r4 index=3\n" +
          body + "\nend\n",
      fingerprint_of(target));
  program.inputs = {{"x", DataType::u8, {input_bytes}}};
  program.outputs = {{"y", DataType::u8, {output_bytes}}};
  program.constants = constants;
  program.constant_bytes = std::ssize(constants);
  return program;
}

inline constexpr std::int64_t kBodyOffset = 32;

/// A line of assembly. An address is in VTCM unless it starts with a register.
inline std::string copy_line(const std::string& from, const std::string& to, std::int64_t bytes) {
  const auto space = [](const std::string& address) {
    return address.starts_with('r') ? "device" : "vtcm";
  };
  return "dma.copy ordered=1 rows=1 planes=1 bytes=" + std::to_string(bytes) + " source=" + from +
         " source_space=" + space(from) + " destination=" + to + " destination_space=" + space(to) +
         "\n";
}

inline Bytes joined(Bytes first, const Bytes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Its output is its input and then `constants`, by way of VTCM and the spill buffer. In between it
/// passes `turns` preemption points with the input live, and overwrites the rest of its VTCM.
inline Program echo_program(const Target& target, std::int64_t bytes, const Bytes& constants,
                            int turns, std::int64_t peak_vtcm_bytes) {
  const std::string live = std::to_string(bytes);
  std::string body = copy_line("r1", "0", std::ssize(constants)) +
                     copy_line("0", "r2", std::ssize(constants)) + copy_line("r3", "0", bytes);
  body += "again:\npreemption_point live_bytes=" + live + "\n";
  body +=
      "dma.fill ordered=1 rows=1 planes=1 pattern=0xeeeeeeee destination_space=vtcm "
      "destination=" +
      live + " bytes=" + std::to_string(peak_vtcm_bytes - bytes) + "\n";
  body +=
      "scalar operation=add result=r5 a=r5 b=1\n"
      "signal engine=dma counter=1 value=r5\nwait engine=sequencer counter=1 value=r5\n"
      "branch condition=less a=r5 b=" +
      std::to_string(turns) + " distance=again\n";
  body += copy_line("0", "r4", bytes) + copy_line("r2", "0", std::ssize(constants)) +
          copy_line("0", "r4+" + live, std::ssize(constants));
  Program program = program_of(target, body, bytes, bytes + std::ssize(constants), constants);
  program.memory = {.peak_vtcm_bytes = peak_vtcm_bytes,
                    .spill_fill_buffer_size = std::ssize(constants)};
  return program;
}

}  // namespace vnpu::testbench
