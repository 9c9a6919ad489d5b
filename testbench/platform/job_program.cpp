#include "testbench/platform/job_program.hpp"

#include <algorithm>
#include <optional>

#include "spec/program/program_file.hpp"
#include "spec/program/program_format.h"
#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"
#include "testbench/probe/page_walk.hpp"

namespace vnpu::testbench {
namespace {

/// Of a file's tables and notes, which come before its commands.
constexpr std::uint64_t kLongestPreambleBytes = 16 * kMiB;
constexpr std::uint32_t kLongestStreamBytes = 256 * kMiB;

/// The program file whose commands are at `commands`, if there is one and it is intact.
std::optional<Program> program_around(const Probe& probe, std::uint64_t table,
                                      std::uint64_t commands) {
  vnpu_file_header header{};
  for (std::uint64_t offset = VNPU_FILE_PAGE_BYTES;
       offset <= std::min(commands, kLongestPreambleBytes) &&
       read_translated(probe, table, commands - offset,
                       {reinterpret_cast<std::uint8_t*>(&header), sizeof header});
       offset += VNPU_FILE_PAGE_BYTES) {
    if (header.magic != VNPU_FILE_MAGIC) {
      continue;
    }
    if (header.sections[VNPU_SECTION_COMMANDS].offset != offset ||
        header.file_bytes > std::uint64_t{4 * kGiB}) {
      break;
    }
    std::vector<std::uint8_t> file(header.file_bytes);
    try {
      if (bool has_constants = false; read_translated(probe, table, commands - offset, file)) {
        return parse_program_outline(file, "the job's program", has_constants);
      }
    } catch (const InputError&) {
      break;  // the driver may have patched it, or reused the memory of its notes
    }
  }
  return std::nullopt;
}

}  // namespace

const JobProgram& JobPrograms::find(const Probe& probe, int core, const vnpu_job& job) {
  const std::uint64_t table = translates(probe, core) ? job.page_table : 0;
  std::vector<std::uint8_t> commands(std::min(job.command_bytes, kLongestStreamBytes));
  if (!read_translated(probe, table, job.commands, commands)) {
    commands.clear();
  }
  const auto [entry, is_new] = known_.try_emplace({commands, job.vtcm_bytes, job.extra_cores});
  if (!is_new) {
    return entry->second;
  }
  std::optional<Program> program = program_around(probe, table, job.commands);
  if (!program && table != 0) {  // a driver need not map the start of the file
    if (const auto physical = walk_page_table(probe, table, job.commands).physical) {
      program = program_around(probe, 0, *physical);
    }
  }
  if (program && program->commands == commands &&
      program->fingerprint.cores == job.extra_cores + 1) {
    return entry->second = {.program = std::move(*program), .is_from_file = true};
  }
  Program& bare = entry->second.program;
  bare.fingerprint = fingerprint_;
  bare.fingerprint.cores = std::min<std::int64_t>(job.extra_cores + 1, fingerprint_.cores);
  bare.commands = std::move(commands);
  bare.memory.peak_vtcm_bytes = job.vtcm_bytes;
  return entry->second;
}

}  // namespace vnpu::testbench
