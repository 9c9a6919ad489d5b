#include "firmware/runtime/runtime.h"

#include <list>
#include <random>

#include "cmake/testing/catch.hpp"
#include "firmware/tests/mock_device.hpp"
#include "spec/program/program_file.hpp"

namespace vnpu {
namespace {

constexpr std::uint32_t kReadWrite = VNPU_PAGE_READ | VNPU_PAGE_WRITE;
constexpr std::size_t kImageBytes = 4 * VNPU_PAGE_BYTES;

struct StartedRuntime {
  MockDevice mock{std::size_t{8} << 20};
  vnpu_runtime runtime{};
  vnpu_space space{};
  vnpu_model model{};
  vnpu_buffer output{};
  vnpu_buffer* binding = &output;
  Program program{.fingerprint = {1, MockDevice::kVtcmBytes, 3, 2, 1024},
                  .commands = {1, 0, 0, 0},
                  .constant_bytes = 2,
                  .constants = {5, 6},
                  .outputs = {{"y", DataType::u8, {100}}},
                  .memory = {.spill_fill_buffer_size = 5000}};

  StartedRuntime() {
    const vnpu_platform platform = mock.platform();
    const vnpu_runtime_config config{
        .memory = vnpu_subregion(mock.region(), kImageBytes, mock.region().bytes - kImageBytes),
        .scrub = true};
    REQUIRE(vnpu_runtime_start(&runtime, &platform, &config) == VNPU_OK);
    REQUIRE(vnpu_space_open(&space, &runtime.heap, VNPU_ISOLATED) == VNPU_OK);
  }

  [[nodiscard]] std::uint32_t free_pages() const { return runtime.heap.pool.free_count; }

  vnpu_status load(std::uint32_t flags = 0, std::size_t bytes = kImageBytes) {
    std::ranges::copy(serialise(program), mock.region().cpu);
    return vnpu_model_load(&model, &space, vnpu_subregion(mock.region(), 0, bytes), flags);
  }

  /// The leaf entry for an address, or 0, by the rules of structures.h.
  std::uint64_t leaf(std::uint64_t address) {
    std::uint64_t entry = space.table.root | VNPU_PAGE_VALID;
    for (int level = VNPU_PAGE_LEVELS - 1; entry != 0 && (entry & kReadWrite) == 0; --level) {
      entry = mock.at<std::uint64_t>((entry & VNPU_PAGE_ADDRESS_MASK) +
                                     (8 * VNPU_PAGE_INDEX(address, level)));
    }
    return entry;
  }
};

TEST_CASE_METHOD(StartedRuntime, "a model is checked before it is mapped, read-only and in place") {
  SECTION("good") {
    REQUIRE(load() == VNPU_OK);
    const std::uint64_t entry = leaf(model.image.address + model.constants_offset);
    CHECK((entry & kReadWrite) == VNPU_PAGE_READ);
    CHECK(mock.at<std::uint8_t>(entry & VNPU_PAGE_ADDRESS_MASK) == 5);
  }
  SECTION("truncated") {
    CHECK(load(0, 5000) == VNPU_BAD_PROGRAM);
    CHECK(model.verdict.error == VNPU_FILE_TRUNCATED);
  }
  SECTION("for other hardware") {
    program.fingerprint.vector_units = 4;
    program.fingerprint.accumulators = 2048;
    CHECK(load() == VNPU_OTHER_HARDWARE);
    CHECK(model.mismatches == (1U << VNPU_FEATURE_VECTOR_UNITS | 1U << VNPU_FEATURE_ACCUMULATORS));
  }
  SECTION("without its constants") {
    program.constants = {};
    CHECK(load() == VNPU_NO_CONSTANTS);
    CHECK(load(VNPU_LOAD_SEPARATE_CONSTANTS, 8193) == VNPU_BAD_ARGUMENT);
    CHECK(load(VNPU_LOAD_SEPARATE_CONSTANTS, 8194) == VNPU_OK);
  }
}

TEST_CASE_METHOD(StartedRuntime, "a request needs buffers that fit, of its own client") {
  REQUIRE(load() == VNPU_OK);
  vnpu_space stranger{};
  REQUIRE(vnpu_space_open(&stranger, &runtime.heap, VNPU_ISOLATED) == VNPU_OK);
  vnpu_request request{.model = &model, .tensors = &binding, .timeout_us = 10};
  SECTION("none") {}
  SECTION("too small") { vnpu_buffer_allocate(&output, &space, 99, kReadWrite); }
  SECTION("another's") { vnpu_buffer_allocate(&output, &stranger, 100, kReadWrite); }
  SECTION("no such priority") {
    vnpu_buffer_allocate(&output, &space, 100, kReadWrite);
    request.priority = VNPU_PRIORITY_COUNT;
  }
  CHECK(vnpu_submit(&runtime, &request) == VNPU_BAD_ARGUMENT);
  CHECK(mock.registers[VNPU_JOB_DOORBELL] == 0);
}

TEST_CASE_METHOD(StartedRuntime, "a silent device is reset, and a dead one ends every request") {
  REQUIRE(load() == VNPU_OK);
  REQUIRE(vnpu_buffer_allocate(&output, &space, 100, kReadWrite) == VNPU_OK);
  const std::uint32_t free_before = free_pages();
  std::vector<vnpu_request> requests(3, {.model = &model, .tensors = &binding, .timeout_us = 500});
  for (vnpu_request& request : requests) {
    REQUIRE(vnpu_submit(&runtime, &request) == VNPU_OK);
  }
  CHECK(vnpu_submit(&runtime, &requests[1]) == VNPU_BUSY);
  CHECK(vnpu_buffer_release(&output) == VNPU_BUSY);
  CHECK(vnpu_model_unload(&model) == VNPU_BUSY);
  CHECK(vnpu_wait(&runtime, &requests[0], 499) == VNPU_PENDING);
  CHECK(vnpu_wait(&runtime, &requests[0], UINT64_MAX) == VNPU_TIMEOUT);
  CHECK(mock.now_us == 500);
  CHECK(mock.registers[VNPU_JOB_DOORBELL] == 1);  // the second request, on the new ring

  mock.registers[VNPU_SYSTEM_RESET_STATUS] = VNPU_SYSTEM_RESET_STATUS_BUSY_MASK;
  CHECK(vnpu_wait(&runtime, &requests[2], UINT64_MAX) == VNPU_DEVICE_RESET);
  CHECK(requests[1].status == VNPU_TIMEOUT);
  CHECK(vnpu_submit(&runtime, &requests[0]) == VNPU_TIMEOUT);
  CHECK(free_pages() == free_before);
}

TEST_CASE_METHOD(StartedRuntime, "scattered free pages still make one buffer") {
  std::list<vnpu_buffer> pins;
  vnpu_space physical{};
  vnpu_space_open(&physical, &runtime.heap, VNPU_PHYSICAL);
  while (vnpu_buffer_allocate(&pins.emplace_back(), &physical, 1, kReadWrite) == VNPU_OK) {
  }
  for (vnpu_buffer& pin : pins) {
    if (pin.address / VNPU_PAGE_BYTES % 2 == 0) {
      vnpu_buffer_release(&pin);
    }
  }
  vnpu_buffer buffer{};
  CHECK(vnpu_buffer_allocate(&buffer, &physical, 2 * VNPU_PAGE_BYTES, kReadWrite) ==
        VNPU_NO_MEMORY);

  const std::uint32_t holes = free_pages();
  const std::uint32_t table_pages = 3;  // one of level 1, and two of level 0
  const std::uint64_t most = std::uint64_t{holes - table_pages} * VNPU_PAGE_BYTES;
  CHECK(vnpu_buffer_allocate(&buffer, &space, most + 1, kReadWrite) == VNPU_NO_MEMORY);
  CHECK(free_pages() == holes);
  CHECK(vnpu_buffer_allocate(&buffer, &space, most, kReadWrite) == VNPU_OK);
  CHECK(free_pages() == 0);
}

TEST_CASE_METHOD(StartedRuntime,
                 "random buffers start zeroed, keep their bytes, and leak nothing") {
  const std::uint32_t free_before = free_pages();
  std::mt19937 random(3);
  std::vector<vnpu_buffer> buffers(24);
  const auto contents = [](const vnpu_buffer& buffer) {
    std::string bytes(buffer.bytes, '?');
    vnpu_buffer_read(&buffer, 0, bytes.data(), bytes.size());
    return bytes;
  };
  int wrong = 0;
  int refused = 0;
  for (int step = 0; step < 1000; ++step) {
    const auto mark = static_cast<char>(1 + (random() % buffers.size()));
    vnpu_buffer& buffer = buffers[mark - 1];
    wrong += contents(buffer) == std::string(buffer.bytes, mark) ? 0 : 1;
    vnpu_buffer_release(&buffer);
    const std::size_t bytes = random() % (random() % 4 == 0 ? 3'000'000 : 20'000);
    if (vnpu_buffer_allocate(&buffer, &space, bytes, kReadWrite) != VNPU_OK) {
      wrong += (bytes / VNPU_PAGE_BYTES) + 4 < free_pages() ? 1 : 0;
      ++refused;
      buffer = {};
      continue;
    }
    wrong += contents(buffer) == std::string(bytes, 0) ? 0 : 1;
    wrong += leaf(buffer.address + vnpu_align_up(bytes + (bytes == 0), VNPU_PAGE_BYTES)) != 0;
    vnpu_buffer_write(&buffer, 0, std::string(bytes, mark).data(), bytes);
  }
  CHECK(wrong == 0);
  CHECK(refused > 0);
  CHECK(vnpu_space_close(&space) == VNPU_BUSY);
  std::ranges::for_each(buffers, [](vnpu_buffer& buffer) { vnpu_buffer_release(&buffer); });
  CHECK(free_pages() == free_before);
  CHECK(vnpu_space_close(&space) == VNPU_OK);
}

TEST_CASE_METHOD(StartedRuntime, "copies and sizes out of range are refused") {
  vnpu_buffer buffer{};
  CHECK(vnpu_buffer_allocate(&buffer, &space, UINT64_MAX, kReadWrite) == VNPU_NO_MEMORY);
  CHECK(vnpu_buffer_allocate(&buffer, &space, 10, 0) == VNPU_BAD_ARGUMENT);
  CHECK(vnpu_buffer_import(&buffer, &space, vnpu_subregion(mock.region(), 8, 8), kReadWrite) ==
        VNPU_BAD_ARGUMENT);
  REQUIRE(vnpu_buffer_allocate(&buffer, &space, 10, kReadWrite) == VNPU_OK);
  CHECK(vnpu_buffer_write(&buffer, 9, "ab", 2) == VNPU_BAD_ARGUMENT);
  CHECK(vnpu_buffer_write(&buffer, UINT64_MAX, "ab", 2) == VNPU_BAD_ARGUMENT);
  CHECK(vnpu_buffer_write(&buffer, 8, "ab", 2) == VNPU_OK);
}

}  // namespace
}  // namespace vnpu
