// The checkers of memory, with a driver on the host. RV32 firmware is in test_drivers.py.

#include <random>

#include "testbench/checkers/checkers.hpp"
#include "testbench/checkers/range_map.hpp"
#include "testbench/probe/tests/probed_runs.hpp"

namespace vnpu::testbench {
namespace {

enum class Omission : std::uint8_t { none, clean, barrier, invalidate };

/// Copies 256 bytes by DMA, and leaves one precaution out.
struct HostCopy {
  static constexpr std::size_t kBytes = 256;
  static constexpr std::size_t kSource = 1024;
  static constexpr std::size_t kDestination = 2048;

  Checkers checkers;
  bool is_right = false;

  HostCopy(hw::CpuOptions cpu, Omission omitted) {
    HostBench bench(load_target("edge16", {}), {}, cpu);
    bench.attach(checkers.instruments());
    const vnpu_region memory = bench.through_cache(bench.ddr(0, 4096));
    REQUIRE(bench.run([&](const vnpu_platform& platform) {
      vnpu_device device{};
      vnpu_probe(&device, &platform);
      vnpu_power_up(&device);
      copy(&device, memory, omitted);
    }));
  }

  void copy(const vnpu_device* device, vnpu_region memory, Omission omitted) {
    *reinterpret_cast<vnpu_descriptor*>(memory.cpu) = {
        .bytes = kBytes,
        .rows = 1,
        .planes = 1,
        .source = memory.physical + kSource,
        .destination = memory.physical + kDestination};
    vnpu_clean(device, memory.cpu, sizeof(vnpu_descriptor));
    vnpu_barrier(device);
    std::iota(memory.cpu + kSource, memory.cpu + kSource + kBytes, 1);
    vnpu_clean(device, memory.cpu + kSource, omitted == Omission::clean ? 0 : kBytes);
    if (omitted != Omission::barrier) {
      vnpu_barrier(device);
    }
    vnpu_write(device, VNPU_DMA_DESCRIPTOR_LOW(0), static_cast<std::uint32_t>(memory.physical));
    vnpu_write(device, VNPU_DMA_CONTROL(0), VNPU_DMA_CONTROL_START_MASK);
    device->platform.delay_us(device->platform.context, 10);
    REQUIRE(vnpu_dma_wait(device, 0, 10) == VNPU_OK);
    vnpu_invalidate(device, memory.cpu + kDestination,
                    omitted == Omission::invalidate ? 0 : kBytes);
    is_right =
        std::equal(memory.cpu + kSource, memory.cpu + kSource + kBytes, memory.cpu + kDestination);
  }

  [[nodiscard]] std::string found() const {
    return checkers.findings().empty() ? "" : info_of(checkers.findings().front().check).name;
  }
};

TEST_CASE("behind the host's cache, each omission bites, and those that it can see are named") {
  const auto [omitted, finding] =
      GENERATE(table<Omission, std::string>({{Omission::none, ""},
                                             {Omission::clean, "missing-clean"},
                                             {Omission::barrier, "missing-barrier"},
                                             {Omission::invalidate, ""}}));
  const HostCopy copy({.data_cache = true, .store_buffer = true}, omitted);
  CHECK(copy.is_right == (omitted == Omission::none));
  CHECK(copy.found() == finding);
}

TEST_CASE("a CPU that shows only its register accesses is not judged on its memory") {
  const HostCopy copy({}, GENERATE(Omission::clean, Omission::barrier, Omission::invalidate));
  CHECK(copy.is_right);
  CHECK(copy.found().empty());
}

TEST_CASE("a range map agrees with an array") {
  std::mt19937 random(1);
  RangeMap<int> map;
  std::array<int, 64> values{};  // 0: none
  for (int round = 0; round < 500; ++round) {
    const AddressRange range = AddressRange::of(random() % 56, random() % 9);
    const int value = 1 + static_cast<int>(random() % 3);
    map.assign(range, value);
    std::fill(values.begin() + range.begin, values.begin() + range.end, value);
    std::array<int, 64> found{};
    for (std::uint64_t address = 0; address < found.size(); ++address) {
      const auto run = map.find(AddressRange::of(address, 1));
      found[address] = run ? run->value : 0;
    }
    REQUIRE(found == values);
  }
}

}  // namespace
}  // namespace vnpu::testbench
