#include "testbench/boot/boot.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <optional>

#include "sc_main/debuggable.hpp"
#include "sc_main/options.hpp"
#include "sc_main/platform.hpp"
#include "sc_main/session_options.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/boot/firmware_host.hpp"
#include "testbench/boot/gdb_stub.hpp"
#include "testbench/platform/platform_watch.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kFirmwareOption{.names = "FIRMWARE",
                                 .value = "FILE.elf",
                                 .help = "an RV32IMAC executable, linked to run from DDR",
                                 .occurs = Occurs::required,
                                 .reads = Reads::file};

constexpr Option kLoadOption{.names = "--load",
                             .value = "FILE@ADDRESS",
                             .help = "put a file in memory first; ADDRESS may be a symbol",
                             .occurs = Occurs::repeated,
                             .reads = Reads::file_at_address};

constexpr Option kDumpOption{.names = "--dump",
                             .value = "FILE@ADDRESS+BYTES",
                             .help = "save memory at the end; a symbol needs no +BYTES",
                             .occurs = Occurs::repeated};

constexpr Option kGdbOption{
    .names = "--gdb", .value = "PORT", .help = "wait for gdb on loopback; 0 takes a free port"};

constexpr Option kUartInputOption{.names = "--uart-input",
                                  .value = "FILE",
                                  .help = "what the console receives; - for standard input",
                                  .reads = Reads::file};

constexpr Option kHostDirectoryOption{
    .names = "--host-dir",
    .value = "DIR",
    .help = "let semihosting read, write and remove the files there"};

constexpr Option kMaxCpuCyclesOption{.names = "--max-cpu-cycles",
                                     .value = "N",
                                     .help = "firmware that is awake for longer counts as hung"};

/// FILE@ADDRESS or FILE@ADDRESS+BYTES. A symbol brings its own size; else `bytes` is 0.
struct FileInMemory {
  std::string path;
  testbench::MemoryRange range;
};

testbench::MemoryRange range_named(const std::string& place, const testbench::ElfImage& elf) {
  if (!place.empty() && place.front() >= '0' && place.front() <= '9') {
    return {.address = static_cast<uint64_t>(parse_integer(place))};
  }
  if (const testbench::ElfImage::Symbol* symbol = elf.find_symbol(place)) {
    return {symbol->address, symbol->bytes};
  }
  std::vector<std::string> names;
  names.reserve(elf.symbols.size());
  for (const testbench::ElfImage::Symbol& symbol : elf.symbols) {
    names.push_back(symbol.name);
  }
  throw InputError(fmt::format("'{}' is neither an address nor a symbol of the firmware{}", place,
                               did_you_mean(place, names)));
}

FileInMemory parse_file_in_memory(const Option& option, const std::string& text,
                                  const testbench::ElfImage& elf) {
  const size_t at = text.rfind('@');
  if (at == std::string::npos || at == 0) {
    throw InputError(fmt::format("write it as {}", option.value));
  }
  const size_t plus = option.names == kDumpOption.names ? text.find('+', at) : std::string::npos;
  FileInMemory file{text.substr(0, at), range_named(text.substr(at + 1, plus - at - 1), elf)};
  if (plus != std::string::npos) {
    file.range.bytes =
        static_cast<uint64_t>(std::max<int64_t>(parse_bytes(text.substr(plus + 1)), 0));
  }
  return file;
}

testbench::MemoryLoad read_load(const std::string& text, const testbench::ElfImage& elf) {
  const FileInMemory file = parse_file_in_memory(kLoadOption, text, elf);
  testbench::MemoryLoad load{file.path, file.range.address, read_file(file.path)};
  if (file.range.bytes != 0 && load.bytes.size() > file.range.bytes) {
    throw InputError(fmt::format("the file has {} bytes, but the symbol only {}", load.bytes.size(),
                                 file.range.bytes));
  }
  return load;
}

FileInMemory parse_dump(const std::string& text, const testbench::ElfImage& elf) {
  FileInMemory file = parse_file_in_memory(kDumpOption, text, elf);
  if (file.range.bytes == 0 || file.range.bytes > 4 * kGiB) {
    throw InputError(fmt::format("give a size from 1 byte to 4 GiB, as {}", kDumpOption.value));
  }
  return file;
}

testbench::BootOptions boot_options(const Arguments& arguments,
                                    const testbench::PlatformWatch& watch) {
  testbench::BootOptions options{.npu = watch.npu_options(),
                                 .cpu = watch.limits().cpu,
                                 .timeout_s = watch.limits().timeout_s,
                                 .max_commands = watch.limits().max_commands};
  if (arguments.has(kMaxCpuCyclesOption)) {
    options.max_cpu_cycles = arguments.integer(kMaxCpuCyclesOption, 1, INT64_MAX);
  }
  return options;
}

testbench::FirmwareHost::Options host_options(const Arguments& arguments,
                                              const SessionOptions& given) {
  return {.console =
              [stream = arguments.value(kJsonOption) == "-" ? stderr : stdout](char character) {
                std::fputc(character, stream);
                if (character == '\n') {
                  std::fflush(stream);
                }
              },
          .on_note = given.on_log,
          .input = arguments.value_if_given(kUartInputOption),
          .folder = arguments.value_if_given(kHostDirectoryOption),
          .keeps_history = given.debugger != nullptr || arguments.has(kGdbOption)};
}

void announce_port(uint16_t port) {
  fmt::print(stderr, "vnpu: waiting for gdb: target remote 127.0.0.1:{}\n", port);
}

testbench::PlatformEnd end_of(const testbench::BootResult& result) {
  return {.outcome = result.outcome,
          .exit_code = result.exit_code,
          .failure = result.failure,
          .simulated_s = result.simulated_s,
          .instructions = result.instructions};
}

void announce_end(const testbench::BootResult& result) {
  using enum testbench::BootResult::Outcome;
  std::fflush(stdout);
  if (result.outcome != failed) {
    fmt::print(stderr,
               "vnpu: the firmware {} after {:.3f} us and {} instructions ({:.3f} s on the host)\n",
               result.outcome == exited ? fmt::format("exited with code {}", result.exit_code)
                                        : "was stopped",
               result.simulated_s * 1e6, format_count(result.instructions), result.host_s);
  }
}

ExitStatus execute_boot(const Arguments& arguments) {
  return boot_with(arguments, session_options(arguments));
}

}  // namespace

ExitStatus boot_with(const Arguments& arguments, const SessionOptions& given) {
  testbench::PlatformWatch watch(given);
  const testbench::ElfImage elf = testbench::read_elf(arguments.value(kFirmwareOption));
  testbench::BootOptions options = boot_options(arguments, watch);
  for (const std::string& text : arguments.values(kLoadOption)) {
    options.loads.push_back(with_context("--load " + text, [&] { return read_load(text, elf); }));
  }
  std::vector<FileInMemory> dumps;
  for (const std::string& text : arguments.values(kDumpOption)) {
    dumps.push_back(with_context("--dump " + text, [&] { return parse_dump(text, elf); }));
    options.dumps.push_back(dumps.back().range);
  }
  testbench::FirmwareHost host(host_options(arguments, given));
  options.host = &host;
  std::optional<testbench::GdbStub> gdb;
  if (arguments.has(kGdbOption)) {
    options.gdb = &gdb.emplace(arguments.integer(kGdbOption, 0, UINT16_MAX), announce_port);
    watch.instrumentation().add_debugger(*gdb);
  }
  testbench::BootResult result;
  const testbench::PlatformReport report =
      watch.run(arguments.value(kFirmwareOption), [&](const auto& instruments) {
        options.instruments = instruments;
        result = testbench::boot(elf, watch.target(), options);
        return end_of(result);
      });
  for (size_t index = 0; index < dumps.size(); ++index) {
    write_file(dumps[index].path, result.dumps[index]);
  }
  announce_end(result);
  return publish_platform(arguments, report);
}

Subcommand boot_subcommand() {
  return {"boot", "Run RV32 firmware on the control CPU of the whole SoC",
          with_platform_options(
              with_cpu_options({kFirmwareOption, kLoadOption, kDumpOption, kUartInputOption,
                                kHostDirectoryOption, kGdbOption, kMaxCpuCyclesOption})),
          execute_boot};
}

}  // namespace vnpu::cli
