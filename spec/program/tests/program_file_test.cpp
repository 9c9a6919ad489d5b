#include "spec/program/program_file.hpp"

#include <cstring>
#include <functional>
#include <random>

#include "cmake/testing/catch.hpp"
#include "spec/program/notes.hpp"
#include "spec/program/program_format.h"
#include "spec/support/error.hpp"

namespace vnpu {
namespace {

using File = std::vector<std::uint8_t>;

Program example() {
  return {.fingerprint = {1, 1 << 20, 4, 2, 32768},
          .commands = {1, 0, 0, 0},
          .constant_bytes = 3,
          .constants = {7, 8, 9},
          .inputs = {{"x:0/é", DataType::u8, {1, 3, 5}}, {"", DataType::i64, {}}},
          .outputs = {{"y", DataType::f16, {2, 0}}},
          .memory = {4096, 10, 20, 30},
          .notes = {.model_hash = "abc",
                    .target_name = "edge16",
                    .precision = "fp16",
                    .layers = {{"\"</a>", {"n1", "n2"}, 1LL << 42, DataType::bf16}, {"second"}},
                    .spans = {{8, 1}, {16, 0}},
                    .narrowings = {"one"},
                    .unavoidable_bytes = 99,
                    .range_loss = "one"}};
}

/// RFC 1950's definition, a byte at a time.
std::uint32_t plain_adler32(std::span<const std::uint8_t> bytes) {
  std::uint32_t low = 1;
  std::uint32_t high = 0;
  for (const std::uint8_t byte : bytes) {
    low = (low + byte) % 65521;
    high = (high + low) % 65521;
  }
  return (high << 16) | low;
}

void reseal(File& file) {
  const std::uint32_t checksum = plain_adler32(std::span(file).subspan(VNPU_FILE_CHECKED_FROM));
  std::memcpy(&file[offsetof(vnpu_file_header, checksum)], &checksum, sizeof checksum);
}

/// The example as a careless writer might make it: wrong, but with a good checksum.
File edited(const std::function<void(vnpu_file_header&, vnpu_file_tensor&)>& edit) {
  File file = serialise(example());
  struct {
    vnpu_file_header header;
    vnpu_file_tensor first_tensor;
  } start{};
  std::memcpy(&start, file.data(), sizeof start);
  edit(start.header, start.first_tensor);
  std::memcpy(file.data(), &start, sizeof start);
  reseal(file);
  return file;
}

std::string refusal(const File& file) {
  try {
    parse_program(file, "m.vnpu");
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("the checksum is Adler-32") {
  CHECK(vnpu_adler32(VNPU_ADLER32_START, "Wikipedia", 9) == 0x11e60398);  // from zlib.adler32
  std::mt19937 random(1);
  for (const std::size_t size : {0, 1, 15, 16, 17, 65535, 65536, 65553, 200001}) {
    File bytes(size, 0xff);
    CHECK(vnpu_adler32(VNPU_ADLER32_START, bytes.data(), size) == plain_adler32(bytes));
    std::ranges::generate(bytes, std::ref(random));
    const std::size_t cut = size / 3;
    const std::uint32_t start = vnpu_adler32(VNPU_ADLER32_START, bytes.data(), cut);
    CHECK(vnpu_adler32(start, bytes.data() + cut, size - cut) == plain_adler32(bytes));
  }
}

TEST_CASE("a program survives the round trip") {
  Program program = example();
  SECTION("whole") {}
  SECTION("without notes") { program.notes = {}; }
  SECTION("without tensors") { program.inputs = program.outputs = {}; }
  SECTION("with a terabyte of absent constants") {
    program.constants = {};
    program.constant_bytes = 1LL << 40;
  }
  const File file = serialise(program);
  CHECK(looks_like_program(file));
  CHECK(parse_program(file) == program);
}

TEST_CASE("the optional parts can be left out") {
  const File file = serialise(example(), {.constants = false, .notes = false});
  CHECK(parse_program(file).lacks_constants());
  CHECK(parse_program(file).notes == ProgramNotes{});
}

TEST_CASE("a damaged file is refused with the cause") {
  const File good = serialise(example());
  CHECK_THAT(refusal({}), ContainsSubstring("m.vnpu is not a vnpu program"));
  CHECK_THAT(refusal(File(500, 'a')), ContainsSubstring("not a vnpu program"));
  for (const int length : {8, 12, 16, 20, 223, 224, 231, 232, 4096, 8194}) {
    CHECK_THAT(refusal(File(good.begin(), good.begin() + length)),
               ContainsSubstring("truncated: it has " + std::to_string(length) + " bytes"));
  }
  CHECK_THAT(refusal(edited([](auto& header, auto&) { header.version = 2; })),
             ContainsSubstring("format version 2, but this vnpu reads version 1. Use a newer"));
  File file = good;
  file.back() ^= 1;
  CHECK_THAT(refusal(file), ContainsSubstring("is corrupt"));
  file = good;
  file.push_back(0);
  CHECK_THAT(refusal(file), ContainsSubstring("8196 bytes, but its header says 8195"));
}

TEST_CASE("a program that could not be read back is not written") {
  Program program = example();
  program.memory.spill_fill_buffer_size = VNPU_FILE_MAX_BUFFER_BYTES + 1;
  CHECK_THROWS_WITH(serialise(program),
                    ContainsSubstring("spill_fill_buffer_size is 17592186044417"));
  program = example();
  program.cache = {.tensors = 1, .most_length = (1LL << 32) + 5};
  CHECK_THROWS_WITH(serialise(program), ContainsSubstring("most_length is 4294967301"));
  program.cache = {.tensors = (1LL << 32) + 1};
  CHECK_THROWS_WITH(serialise(program), ContainsSubstring("cache_count is 4294967297"));
}

TEST_CASE("a flipped bit anywhere is noticed") {
  File file = serialise(example());
  int accepted = 0;
  for (std::size_t i = 0; i < file.size(); i += i < 600 ? 1 : 37) {
    file[i] ^= 1 << (i % 8);
    accepted += refusal(file).empty() ? 1 : 0;
    file[i] ^= 1 << (i % 8);
  }
  CHECK(accepted == 0);
}

TEST_CASE("an intact file that breaks a rule is refused") {
  using Header = vnpu_file_header;
  using Tensor = vnpu_file_tensor;
  const auto refuses = [](const char* reason, void (*edit)(Header&, Tensor&)) {
    CHECK_THAT(refusal(edited(edit)), ContainsSubstring(reason));
  };
  refuses("the size of the commands is 18446744073709551615, and must be at most 4099",
          [](Header& h, Tensor&) { h.sections[VNPU_SECTION_COMMANDS].bytes = UINT64_MAX; });
  refuses("must be a multiple of 4096",
          [](Header& h, Tensor&) { h.sections[VNPU_SECTION_COMMANDS].offset += 4; });
  refuses("the offset of the constants is 4096, and must be at least 4100",
          [](Header& h, Tensor&) { h.sections[VNPU_SECTION_CONSTANTS].offset = 4096; });
  refuses("the size of the constants is 3", [](Header& h, Tensor&) { h.constant_bytes = 4; });
  refuses("peak_vtcm_bytes", [](Header& h, Tensor&) { h.peak_vtcm_bytes = 1 << 21; });
  refuses("number of inputs and outputs", [](Header& h, Tensor&) { h.input_count = UINT32_MAX; });
  refuses("start of a tensor's name", [](Header&, Tensor& t) { t.name_bytes = UINT32_MAX; });
  refuses("unknown type 12", [](Header&, Tensor& t) { t.type = 12; });
  refuses("states 16 bytes, but its type and shape make 15",
          [](Header&, Tensor& t) { t.bytes = 16; });
  refuses("in its notes", [](Header& h, Tensor&) { --h.sections[VNPU_SECTION_NOTES].bytes; });
}

TEST_CASE("random edits under a good checksum give a program or an InputError") {
  const File good = serialise(example());
  std::mt19937 random(2);
  int refused = 0;
  const int trials = 2000;
  for (int trial = 0; trial < trials; ++trial) {
    File file = good;
    file[VNPU_FILE_CHECKED_FROM + (random() % 600)] = trial % 2 == 0 ? 0xff : random();
    reseal(file);
    refused += refusal(file).empty() ? 0 : 1;
  }
  CHECK(refused > trials / 2);
}

TEST_CASE("notes are checked, and map commands to layers") {
  CHECK(notes_from_json(R"({"from_the_future": 1})") == ProgramNotes{});
  for (const char* text : {"[]", R"({"spans": [{"layer": 0}]})", R"({"layers": 3})",
                           R"({"layers": [{"macs": -1}]})", R"({"layers": [{"mac_type": "x"}]})"}) {
    CHECK_THROWS_AS(notes_from_json(text), InputError);
  }
  const std::string deep = std::string(200000, '[') + std::string(200000, ']');
  CHECK_THROWS_AS(notes_from_json("{\"layers\": " + deep + "}"), InputError);

  const ProgramNotes notes = example().notes;
  CHECK(layer_at(notes, 7) == nullptr);
  CHECK(layer_at(notes, 8) == &notes.layers[1]);
  CHECK(layer_at(notes, 1000) == notes.layers.data());
}

}  // namespace
}  // namespace vnpu
