#include "spec/target/loader.hpp"

#include "cmake/testing/catch.hpp"
#include "cmake/testing/test_files.hpp"
#include "spec/support/files.hpp"
#include "spec/target/rates.hpp"

namespace vnpu {
namespace {

ResolvedTarget resolve_text(const std::string& toml) {
  const testing::TemporaryDirectory directory;
  write_file(directory.path("chip.toml"), toml);
  return resolve_target(directory.path("chip.toml"));
}

TEST_CASE("shipped targets have the published peaks") {
  const Target sm8650 = load_target("sm8650");
  CHECK(peak_macs_per_s(sm8650, DataType::f16) == 8192 * 979e6);
  CHECK(to_tops(peak_macs_per_s(load_target("sm8550"), DataType::i8)) == Approx(48).epsilon(0.001));
  CHECK(peak_ddr_bytes_per_s(sm8650) == 76.8e9);
  CHECK(sm8650.vtcm.usable_bytes == 7936 * kKiB);
  CHECK(peak_ddr_bytes_per_s(load_target("SM8350")) == 51.2e9);
  const Target edge16 = load_target("edge16");
  CHECK(to_tops(peak_macs_per_s(edge16, DataType::i8)) == Approx(16.384));
  CHECK(peak_ddr_bytes_per_s(edge16) == 25.6e9);
}

TEST_CASE("every shipped value names its source, and the dump loads as the same target") {
  for (const std::string& name : shipped_target_names()) {
    const ResolvedTarget shipped = resolve_target(name);
    const ResolvedTarget reloaded = resolve_text(to_toml(shipped));
    CHECK(to_toml(reloaded) == to_toml(shipped));
    for (size_t index = 0; index < shipped.settings.size(); ++index) {
      INFO(name << " " << shipped.settings[index].key);
      CHECK(shipped.settings[index].source != "user");
      CHECK((reloaded.settings[index].value == shipped.settings[index].value));
    }
  }
}

TEST_CASE("overrides apply in order, and derived values follow them") {
  const Target target =
      load_target("sm8650", {"vtcm.size=1MiB", " VTCM.Size = 256 kib", "core.clock=2GHz"});
  CHECK(target.vtcm.size_bytes == 256 * kKiB);
  CHECK(target.vtcm.usable_bytes == 248 * kKiB);
  CHECK(target.vector.clock_hz == 2e9);
  CHECK(load_target("sm8650", {"vtcm.usable=1 MB"}).vtcm.usable_bytes == 976 * kKiB);
}

TEST_CASE("a value may name a key that names another") {
  // In sm8650, bf16_depth names fp16_depth, and vector.clock names core.clock.
  const Target target =
      load_target("sm8650", {"matrix.fp16_depth=matrix.int8_depth", "matrix.clock=Vector.Clock"});
  CHECK(target.matrix.bf16_depth == 32);
  CHECK(target.matrix.clock_hz == 1.84e9);
}

TEST_CASE("a user's file inherits from its base, with plain values, a BOM and CRLF") {
  const Target target =
      resolve_text(
          "\xEF\xBB\xBF"
          "base = 'edge16'\r\n\r\n[DDR]\r\nChannels = 3\r\n[core]\r\nclock = 5e8\r\n")
          .target;
  CHECK(target.name == "chip");
  CHECK(target.ddr.channels == 3);
  CHECK(target.core.clock_hz == 5e8);
  CHECK(target.matrix.columns == 64);
}

TEST_CASE("bad overrides are refused with their cause") {
  const auto [assignment, cause] = GENERATE(table<std::string, std::string>({
      {"vtcm.sise=1MiB", "did you mean 'vtcm.size'?"},
      {"vtcm.size", "KEY=VALUE"},
      {"vtcm.size=big", "'big' is not a size"},
      {"ddr.channels=0", "impossible target: ddr.channels = 0: it must be from 1 to 64"},
      {"ddr.channels=1.5", "not a whole number"},
      {"core.clock=nan", "not a frequency"},
      {"core.clock=vector.clock", "in a circle: vector.clock, core.clock, vector.clock"},
      {"dma.burst_bytes=100", "power of two"},
      {"vtcm.usable=101%", "at most 100%"},
      {"vtcm.usable=9MiB", "vtcm.usable (9,437,184) exceeds vtcm.size (8,388,608)"},
  }));
  CHECK_THROWS_WITH(load_target("sm8650", {assignment}), ContainsSubstring(cause));
}

TEST_CASE("bad target files are refused with their cause") {
  const auto [toml, cause] = GENERATE(table<std::string, std::string>({
      {"", "lacks cores, core.clock"},
      {"format = 2", "has format 2"},
      {"base = 'chip.toml'", "circle"},
      {"base = 'sm8560'", "unknown target 'sm8560'"},
      {"base = 'edge16'\n[ddr]\nchanels = 2", "chip.toml:3: unknown target key 'ddr.chanels'"},
      {"[vtcm]\nsize = 8MiB", "chip.toml:2: this is not TOML"},
      {"[vtcm]\nsize = [1]", "must be a number or a string"},
      {"[vtcm]\nsize = 1\nSIZE = 2", "given twice"},
      {"[vtcm]\nsize = { value = 1, source = 'rumour' }", "must be one of vendor"},
  }));
  CHECK_THROWS_WITH(resolve_text(toml), ContainsSubstring(cause));
}

}  // namespace
}  // namespace vnpu
