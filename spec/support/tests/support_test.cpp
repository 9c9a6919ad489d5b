#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "cmake/testing/catch.hpp"
#include "cmake/testing/test_files.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/support/files.hpp"
#include "spec/support/progress.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu {
namespace {

TEST_CASE("the time left follows from the pace so far") {
  CHECK(describe_progress("run", 25, 100, 3) == "run 25%, 9 s left");
  CHECK(describe_progress("run", 1, 100, 2) == "run 1%, 3 min 18 s left");
  CHECK(describe_progress("run", 1, 4000, 1) == "run 0%, 1 h 6 min left");
  CHECK(describe_progress("run", 0, 100, 2.5) == "run, 2 s so far");
  CHECK(describe_progress("run", 120, 100, 61) == "run, 1 min 1 s so far");
}

TEST_CASE("integer division rounds the stated way for either sign") {
  CHECK(ceil_div(33, 32) == 2);
  CHECK(ceil_div(-33, 32) == -1);
  CHECK(floor_div(-33, 32) == -2);
  CHECK(ceil_div(INT64_MAX, 2) == int64_t{1} << 62);
  CHECK(round_up(64, 32) == 64);
  CHECK(checked_multiply(kGiB, kGiB) == int64_t{1} << 60);
  CHECK_THROWS_AS(checked_multiply(kGiB * kGiB, 8), InputError);
  CHECK_THROWS_AS(checked_add(INT64_MAX, 1), InputError);
}

TEST_CASE("quantities are read as people write them") {
  CHECK(parse_bytes("8MiB") == 8388608);
  CHECK(parse_bytes("8 MB") == 8000000);
  CHECK(parse_bytes("0x800000") == 8388608);
  CHECK(parse_bytes("0x1B") == 27);
  CHECK(parse_bytes(" 7.75 mib ") == 8126464);
  CHECK(parse_hertz("1.84GHz") == 1.84e9);
  CHECK(parse_transfer_rate("3200 MT/s") == 3.2e9);
  CHECK(parse_duration("120 us") == Approx(120e-6));
  for (const char* bad : {"", "MiB", "8M", "8 GHz", "0.5", "1e30", "inf", "1,024"}) {
    CHECK_THROWS_AS(parse_bytes(bad), InputError);
  }
}

TEST_CASE("quantities are written for reading") {
  CHECK(format_bytes(8126464) == "7.75 MiB");
  CHECK(format_bytes(1023) == "1023 B");
  CHECK(format_bytes_exactly(8126464) == "7936 KiB");
  CHECK(format_hertz(979e6) == "979 MHz");
  CHECK(format_duration(13.75e-9) == "13.75 ns");
  CHECK(format_count(-123456) == "-123,456");
}

TEST_CASE("only close words are suggested") {
  const std::vector<std::string> keys = {"vtcm.size", "ddr.channels"};
  CHECK(did_you_mean("ddr.chanels", keys) == "; did you mean 'ddr.channels'?");
  CHECK(did_you_mean("vtcm", keys) == "; did you mean 'vtcm.size'?");
  CHECK(did_you_mean("colour", keys).empty());
}

TEST_CASE("files are replaced whole, and failures name the file") {
  const testing::TemporaryDirectory directory;
  const std::string path = directory.path("file");
  write_file(path, "a longer first version");
  write_file(path, "\xEF\xBB\xBFtext");
  CHECK(read_text_file(path) == "text");
  CHECK(read_file(path, 7).size() == 7);
  CHECK_THROWS_WITH(read_file(path, 6), ContainsSubstring("larger than the limit of 6 B"));
  CHECK_THROWS_WITH(read_file(directory.path("none")), ContainsSubstring("none': No such file"));
  CHECK_THROWS_WITH(read_file(directory.path("")), ContainsSubstring("Is a directory"));
  CHECK_THROWS_WITH(write_file(directory.path("no/file"), ""), ContainsSubstring("cannot write"));
}

TEST_CASE("a file that is replaced keeps its permissions") {
  const testing::TemporaryDirectory directory;
  const std::string path = directory.path("private");
  write_file(path, "old");
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  write_file(path, "new");
  CHECK(read_text_file(path) == "new");
  CHECK((std::filesystem::status(path).permissions() == std::filesystem::perms::owner_all));
}

TEST_CASE("a symbolic link stays, and the file that it names is made or replaced") {
  const testing::TemporaryDirectory directory;
  std::filesystem::create_symlink("second", directory.path("first"));
  std::filesystem::create_symlink(directory.path("file"), directory.path("second"));
  for (const std::string text : {"made", "replaced"}) {
    write_file(directory.path("first"), text);
    CHECK(read_text_file(directory.path("file")) == text);
    CHECK(std::filesystem::is_symlink(directory.path("first")));
  }
  std::filesystem::create_symlink("circle", directory.path("circle"));
  CHECK_THROWS_WITH(write_file(directory.path("circle"), ""), ContainsSubstring("symbolic links"));
}

TEST_CASE("a file that is named by its descriptor keeps what was written before") {
  const testing::TemporaryDirectory directory;
  const std::string path = directory.path("log");
  write_file(path, "one ");
  const int descriptor = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  write_file("/dev/fd/" + std::to_string(descriptor), "two ");
  write_file("/proc/self/fd/" + std::to_string(descriptor), "three");
  close(descriptor);
  CHECK(read_text_file(path) == "one two three");
}

}  // namespace
}  // namespace vnpu
