#pragma once

#include <cstring>
#include <list>
#include <random>

#include "cmake/testing/catch.hpp"
#include "firmware/runtime/runtime.h"
#include "spec/program/program_file.hpp"
#include "spec/support/arithmetic.hpp"
#include "testbench/harness/host_bench.hpp"
#include "testbench/harness/tests/programs.hpp"

// The fixture of the runtime's tests on the simulated SoC.
namespace vnpu::testbench {

/// The runtime on the SoC, behind a cache that is never coherent by itself: the firmware works on a
/// copy of DDR, whose lines move only when it cleans or invalidates them.
class RuntimeRig {
 public:
  static constexpr std::int64_t kVtcmBytes = 32 * kKiB;

  struct Job {
    vnpu_request request{};
    std::array<vnpu_buffer, 2> tensors{};
    std::array<vnpu_buffer*, 2> bindings{tensors.data(), &tensors[1]};
    Bytes input;
  };

  Target target;
  HostBench bench{target, {}};
  vnpu_runtime runtime{};
  vnpu_platform platform{};
  std::mt19937 random{4};

  explicit RuntimeRig(int cores = 1)
      : target(load_target("edge16", {"vtcm.size=32KiB", "cores=" + std::to_string(cores)})) {
    current() = this;
  }

  /// Runs `test` as the firmware, and then checks that closing everything frees all memory.
  void simulate(vnpu_runtime_config config, const std::function<void()>& test) {
    REQUIRE(bench.run([&](const vnpu_platform& coherent) {
      platform = coherent;
      platform.clean_cache = [](void*, const void* start, std::size_t bytes) {
        current()->move_lines(start, bytes, true);
      };
      platform.invalidate_cache = [](void*, const void* start, std::size_t bytes) {
        current()->move_lines(start, bytes, false);
      };
      config.memory = take_memory(kHeapBytes);
      REQUIRE(vnpu_runtime_start(&runtime, &platform, &config) == VNPU_OK);
      const std::uint32_t free_pages = runtime.heap.pool.free_count;
      test();
      close_everything();
      CHECK(runtime.heap.pool.free_count == free_pages);
      CHECK(vnpu_runtime_stop(&runtime) == VNPU_OK);
    }));
  }

  /// Another runtime, beside the one of `simulate`.
  vnpu_status start_neighbour(vnpu_runtime& neighbour, vnpu_runtime_config config) {
    config.memory = take_memory(kHeapBytes / 4);
    return vnpu_runtime_start(&neighbour, &platform, &config);
  }

  vnpu_space& open_client(vnpu_runtime* of = nullptr) {
    vnpu_heap& heap = of != nullptr ? of->heap : runtime.heap;
    REQUIRE(vnpu_space_open(&spaces_.emplace_back(), &heap, VNPU_ISOLATED) == VNPU_OK);
    return spaces_.back();
  }

  vnpu_model& load(vnpu_space& client, const Program& program) {
    const Bytes file = serialise(program);
    const vnpu_region image = take_memory(std::ssize(file));
    std::ranges::copy(file, image.cpu);
    REQUIRE(vnpu_model_load(&models_.emplace_back(), &client, image, 0) == VNPU_OK);
    return models_.back();
  }

  /// With a random input unless one is given.
  Job& submit(vnpu_model& model, std::uint32_t priority, Bytes input = {},
              std::uint64_t timeout_us = 500, vnpu_runtime* to = nullptr) {
    Job& job = jobs.emplace_back();
    if (input.empty()) {
      input.resize(vnpu_model_tensor_bytes(&model, 0));
      std::ranges::generate(input, std::ref(random));
    }
    job.input = std::move(input);
    for (std::uint32_t i = 0; i < 2; ++i) {
      expect_ok(vnpu_buffer_allocate(&job.tensors[i], model.image.space,
                                     vnpu_model_tensor_bytes(&model, i),
                                     VNPU_PAGE_READ | (i == 0 ? 0 : VNPU_PAGE_WRITE)));
    }
    expect_ok(vnpu_buffer_write(job.tensors.data(), 0, job.input.data(), job.input.size()));
    job.request = {&model, job.bindings.data(), priority, timeout_us};
    expect_ok(vnpu_submit(to != nullptr ? to : &runtime, &job.request));
    return job;
  }

  vnpu_status wait(const Job& job, std::uint64_t timeout_us = 100'000) {
    return vnpu_wait(&runtime, &job.request, timeout_us);
  }

  static Bytes contents(const vnpu_buffer& buffer) {
    Bytes bytes(buffer.bytes);
    expect_ok(vnpu_buffer_read(&buffer, 0, bytes.data(), bytes.size()));
    return bytes;
  }

  /// Whether a job of echo_program has ended well.
  static bool echoed(const Job& job, const Bytes& constants) {
    return job.request.status == VNPU_OK &&
           contents(job.tensors[1]) == joined(job.input, constants);
  }

  static void release(Job& job) {
    for (vnpu_buffer& tensor : job.tensors) {
      expect_ok(vnpu_buffer_release(&tensor));
    }
  }

  std::list<Job> jobs;

 private:
  static constexpr std::int64_t kHeapBytes = 2 * kMiB;
  static constexpr std::int64_t kLineBytes = 64;

  /// The hooks' own context is the host CPU's.
  static RuntimeRig*& current() {
    static RuntimeRig* rig = nullptr;
    return rig;
  }

  static void expect_ok(vnpu_status status) {
    if (status != VNPU_OK) {
      FAIL(vnpu_status_text(status));
    }
  }

  vnpu_region take_memory(std::int64_t bytes) {
    vnpu_region region = bench.ddr(used_bytes_, bytes);
    region.cpu = &cached_.at(used_bytes_);
    used_bytes_ += round_up(bytes, VNPU_PAGE_BYTES);
    return region;
  }

  void move_lines(const void* start, std::size_t bytes, bool to_ddr) {
    const std::int64_t offset = static_cast<const std::uint8_t*>(start) - cached_.data();
    const std::int64_t first = round_down(offset, kLineBytes);
    const vnpu_region ddr =
        bench.ddr(first, round_up(offset + static_cast<std::int64_t>(bytes), kLineBytes) - first);
    if (bytes != 0) {
      std::memcpy(to_ddr ? ddr.cpu : &cached_[first], to_ddr ? &cached_[first] : ddr.cpu,
                  ddr.bytes);
    }
  }

  void close_everything() {
    std::ranges::for_each(jobs, release);
    for (vnpu_model& model : models_) {
      expect_ok(vnpu_model_unload(&model));
    }
    for (vnpu_space& space : spaces_) {
      expect_ok(vnpu_space_close(&space));
    }
  }

  Bytes cached_ = Bytes(2 * kHeapBytes, 0xcc);
  std::int64_t used_bytes_ = 0;
  std::list<vnpu_space> spaces_;
  std::list<vnpu_model> models_;
};

}  // namespace vnpu::testbench
