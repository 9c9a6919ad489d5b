#include <fmt/core.h>

#include "compiler/backend/placement/buffer_table.hpp"
#include "compiler/backend/placement/packer.hpp"
#include "sc_main/subcommand.hpp"
#include "sc_main/terminal.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/quantity.hpp"

namespace vnpu::cli {
namespace {

/// A few seconds, spent only on a problem that the search cannot fit.
constexpr int64_t kPackingWork = 5'000'000'000;

constexpr Option kBuffersOption{.names = "BUFFERS",
                                .value = "FILE",
                                .help = "CSV with the columns id, lower, upper and size",
                                .occurs = Occurs::required,
                                .reads = Reads::file};
constexpr Option kCapacityOption{.names = "--capacity",
                                 .value = "BYTES",
                                 .help = "the size of the memory, such as 1048576 or 1MiB",
                                 .occurs = Occurs::required};
constexpr Option kPlacedOption{
    .names = "-o,--output",
    .value = "FILE",
    .help = "write the table with an offset column; - for standard output",
    .default_value = "-"};

int64_t capacity_of(const Arguments& arguments) {
  const int64_t bytes =
      with_context("--capacity", [&] { return parse_bytes(arguments.value(kCapacityOption)); });
  if (bytes <= 0) {
    throw InputError(fmt::format("--capacity must be at least 1 byte, not {}", bytes));
  }
  return bytes;
}

std::string packing_verdict(const compiler::BufferTable& table, int64_t height, int64_t capacity) {
  const int64_t live = compiler::peak_live_bytes(table.buffers());
  const std::string summary = fmt::format(
      "{} buffers take {} bytes, {:.3f} of the capacity of {}; at most {} are live at once",
      format_count(static_cast<int64_t>(table.row_count())), format_count(height),
      static_cast<double>(height) / static_cast<double>(capacity), format_count(capacity),
      format_count(live));
  if (height <= capacity) {
    return "fits: " + summary;
  }
  return fmt::format("does not fit: {}{}", summary,
                     live > capacity ? ", so no placement can" : "; this is the best one found");
}

ExitStatus execute_pack(const Arguments& arguments) {
  const int64_t capacity = capacity_of(arguments);
  const std::string path = arguments.value(kBuffersOption);
  const std::string csv = read_text_file(path, 16 * kMiB);
  const auto table = with_context(path, [&] { return compiler::BufferTable(csv); });

  const compiler::Addresses addresses =
      compiler::pack_buffers(table.buffers(), capacity, kPackingWork);
  const int64_t height = compiler::packed_height(table.buffers(), addresses);
  const std::string output = arguments.value(kPlacedOption);
  if (output == "-") {
    print_lines(stdout, table.to_csv(addresses));
  } else {
    write_file(output, table.to_csv(addresses));
  }
  print_lines(output == "-" || height > capacity ? stderr : stdout,
              packing_verdict(table, height, capacity) + "\n");
  return height <= capacity ? ExitStatus::success : ExitStatus::check_failed;
}

}  // namespace

Subcommand pack_subcommand() {
  return {"pack",
          "Give addresses to buffers whose lifetimes are known",
          {kBuffersOption, kCapacityOption, kPlacedOption},
          execute_pack};
}

}  // namespace vnpu::cli
