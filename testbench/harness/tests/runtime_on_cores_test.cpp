#include "testbench/harness/tests/runtime_rig.hpp"

namespace vnpu::testbench {
namespace {

struct QuadRig : RuntimeRig {
  QuadRig() : RuntimeRig(4) {}

  /// The target as a program of fewer cores sees it.
  [[nodiscard]] Target with_cores(int cores) const {
    Target part = target;
    part.cores = cores;
    return part;
  }

  /// Only the last of its cores runs `body`.
  [[nodiscard]] Program on_last_core(int cores, const std::string& body) const {
    Program program = program_of(
        with_cores(cores),
        "load.core result=r9\nbranch condition=less a=r9 b=" + std::to_string(cores - 1) +
            " distance=done\n" + body + "\ndone:",
        64, 64);
    program.memory.peak_vtcm_bytes = 64;
    return program;
  }

  [[nodiscard]] Program echo_on(int cores) const {
    return on_last_core(cores, copy_line("r3", "0", 64) + copy_line("0", "r4+0", 64));
  }
};

TEST_CASE_METHOD(QuadRig, "a job of several cores preempts a job of one, and leaves it intact") {
  simulate({}, [&] {
    vnpu_space& client = open_client();
    const Job& slow = submit(load(client, echo_program(with_cores(1), 5000, {7}, 200, 16384)), 0);
    wait(slow, 10);
    const Job& wide = submit(load(client, echo_on(4)), 1);
    wait(wide);
    CHECK(echoed(wide, {}));
    CHECK(slow.request.status == VNPU_PENDING);
    wait(slow);
    CHECK(echoed(slow, {7}));
  });
}

TEST_CASE_METHOD(QuadRig, "scrubbing hides what a client left in any core's VTCM") {
  const bool scrub = GENERATE(false, true);
  simulate({.scrub = scrub}, [&] {
    const Job& victim = submit(load(open_client(), echo_on(4)), 0);
    const Job& spy = submit(load(open_client(), on_last_core(4, copy_line("0", "r4+0", 64))), 0);
    REQUIRE(wait(spy) == VNPU_OK);
    CHECK(contents(spy.tensors[1]) == (scrub ? Bytes(64, 0) : victim.input));
  });
}

TEST_CASE_METHOD(QuadRig, "a fault or a hang on a later core ends the job, and the next one runs") {
  simulate({}, [&] {
    vnpu_space& client = open_client();
    const Job& stray = submit(load(client, on_last_core(3, copy_line("0", "r3+0", 64))), 0);
    const Job& hung = submit(load(client, on_last_core(4, "wait engine=matrix value=1")), 0);
    const Job& good = submit(load(client, echo_on(4)), 0);
    wait(good);
    CHECK(stray.request.status == VNPU_DEVICE_FAULT);
    CHECK(stray.request.error.core == 2);
    CHECK(hung.request.status == VNPU_TIMEOUT);
    CHECK(echoed(good, {}));
  });
}

TEST_CASE_METHOD(QuadRig, "runtimes on different cores run side by side, and reset apart") {
  vnpu_runtime neighbour{};
  simulate({.core_count = 1}, [&] {
    CHECK(start_neighbour(neighbour, {.first_core = 2, .core_count = 3}) == VNPU_NO_DEVICE);
    REQUIRE(start_neighbour(neighbour, {.first_core = 1}) == VNPU_OK);
    const Job& slow =
        submit(load(open_client(), echo_program(with_cores(1), 5000, {7}, 400, 16384)), 0);
    vnpu_space& client = open_client(&neighbour);
    const Job& hung =
        submit(load(client, on_last_core(2, "wait engine=matrix value=1")), 0, {}, 5, &neighbour);
    const Job& wide = submit(load(client, echo_on(3)), 0, {}, 500, &neighbour);
    const std::array runtimes{&runtime, &neighbour};
    while (wide.request.status == VNPU_PENDING) {
      vnpu_runtimes_sleep(runtimes.data(), runtimes.size(), UINT64_MAX);
    }
    CHECK(hung.request.status == VNPU_TIMEOUT);
    CHECK(echoed(wide, {}));
    CHECK(slow.request.status == VNPU_PENDING);
    wait(slow);
    CHECK(echoed(slow, {7}));
    CHECK(runtime.statistics.resets == 0);
  });
}

}  // namespace
}  // namespace vnpu::testbench
