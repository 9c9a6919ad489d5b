#include <map>

#include "testbench/harness/tests/runtime_rig.hpp"

namespace vnpu::testbench {
namespace {

const Bytes kMark{1, 2, 3, 4, 5};

Bytes bytes_of_address(std::uint64_t address) {
  Bytes bytes(sizeof address);
  std::memcpy(bytes.data(), &address, sizeof address);
  return bytes;
}

/// Overwrites a page at the address that its input holds.
Program stray_program(const Target& target) {
  Program program = program_of(
      target,
      copy_line("r3", "0", 8) +
          "signal engine=dma counter=1 value=1\nwait engine=sequencer counter=1 value=1\n"
          "load.scalar type=i64 result=r5\n"
          "dma.fill rows=1 planes=1 bytes=4096 pattern=0x66666666 destination=r5",
      8, 8);
  program.memory.peak_vtcm_bytes = 8;
  return program;
}

TEST_CASE_METHOD(RuntimeRig, "requests run by priority, and in order within one") {
  simulate({}, [&] {
    vnpu_model& model = load(open_client(), echo_program(target, 100, kMark, 5, 4096));
    const std::vector<Job*> all{&submit(model, 3), &submit(model, 0), &submit(model, 2),
                                &submit(model, 1), &submit(model, 2), &submit(model, 1)};
    vnpu_cancel(&runtime, &all[5]->request);
    int finished = 0;
    for (const int next : {0, 2, 4, 3, 1}) {
      wait(*all[next]);
      CHECK(echoed(*all[next], kMark));
      CHECK(std::ranges::count(all, VNPU_OK, [](Job* job) { return job->request.status; }) ==
            ++finished);
    }
    CHECK(all[5]->request.status == VNPU_CANCELLED);
  });
}

TEST_CASE_METHOD(RuntimeRig,
                 "a higher priority preempts, and live VTCM is saved only if in the way") {
  const auto [urgent_vtcm, saves] = GENERATE(table<std::int64_t, unsigned>(
      {{kVtcmBytes - 12288, 0}, {kVtcmBytes - 12287, 1}, {kVtcmBytes, 2}}));
  simulate({.scrub = GENERATE(false, true)}, [&, urgent_vtcm = urgent_vtcm, saves = saves] {
    vnpu_model& slow = load(open_client(), echo_program(target, 5000, kMark, 200, 16384));
    vnpu_model& quick = load(open_client(), echo_program(target, 64, kMark, 1, urgent_vtcm));
    const Job& low = submit(slow, 0);
    wait(low, 10);
    const Job& middle = submit(slow, 1);
    wait(middle, 10);
    const Job& high = submit(quick, 3);
    wait(high, 30);
    CHECK(echoed(high, kMark));
    CHECK(middle.request.status == VNPU_PENDING);
    wait(low);
    CHECK(echoed(middle, kMark));
    CHECK(echoed(low, kMark));
    CHECK(low.request.preemptions == 1);
    CHECK(middle.request.preemptions == 1);
    CHECK(runtime.statistics.vtcm_saves == saves);
  });
}

TEST_CASE_METHOD(RuntimeRig, "one model's output can be the next one's input") {
  simulate({}, [&] {
    vnpu_space& client = open_client();
    vnpu_model& second_model = load(client, echo_program(target, 105, kMark, 1, 4096));
    Job& first = submit(load(client, echo_program(target, 100, kMark, 5, 4096)), 0);
    Job& second = jobs.emplace_back();
    REQUIRE(vnpu_buffer_allocate(second.bindings[1], &client, 110, VNPU_PAGE_WRITE) == VNPU_OK);
    second.bindings[0] = first.bindings[1];
    second.input = joined(first.input, kMark);
    second.request = {.model = &second_model, .tensors = second.bindings.data(), .timeout_us = 100};
    REQUIRE(vnpu_submit(&runtime, &second.request) == VNPU_OK);
    wait(second);
    CHECK(echoed(second, kMark));
  });
}

TEST_CASE_METHOD(RuntimeRig, "with no memory to save its VTCM in, a request is left to finish") {
  simulate({}, [&] {
    vnpu_space& client = open_client();
    vnpu_model& model = load(client, echo_program(target, 100, kMark, 50, kVtcmBytes));
    const Job& low = submit(model, 0);
    vnpu_space physical{};
    vnpu_space_open(&physical, &runtime.heap, VNPU_PHYSICAL);
    vnpu_buffer hog{};
    const std::uint64_t spare_pages = 8;  // enough for a request, but not for its VTCM as well
    REQUIRE(vnpu_buffer_allocate(&hog, &physical,
                                 (runtime.heap.pool.free_count - spare_pages) * VNPU_PAGE_BYTES,
                                 VNPU_PAGE_READ) == VNPU_OK);
    const Job& high = submit(model, 3);
    wait(high);
    CHECK(echoed(high, kMark));
    CHECK(echoed(low, kMark));
    CHECK(low.request.preemptions == 0);
    vnpu_buffer_release(&hog);
  });
}

TEST_CASE_METHOD(RuntimeRig, "a client can neither write another's memory nor read its VTCM") {
  const bool scrub = GENERATE(false, true);
  simulate({.scrub = scrub}, [&] {
    vnpu_space& owner = open_client();
    const Job& victim = submit(load(owner, echo_program(target, 64, kMark, 1, 128)), 0);
    wait(victim);
    vnpu_space& other = open_client();
    Program peek = program_of(target, copy_line("0", "r4+0", 64), 1, 64);
    peek.memory.peak_vtcm_bytes = 64;
    const Job& spy = submit(load(other, peek), 0);
    REQUIRE(wait(spy) == VNPU_OK);
    CHECK((contents(spy.tensors[1]) == Bytes(64, 0)) == scrub);

    const std::uint64_t physical = vnpu_table_translate(&owner.table, victim.tensors[1].address);
    const Job& stray = submit(load(other, stray_program(target)), 0, bytes_of_address(physical));
    CHECK(wait(stray) == VNPU_DEVICE_FAULT);
    CHECK(stray.request.error.fault == VNPU_FAULT_TRANSLATION);
    CHECK(stray.request.error.address == physical);
    CHECK(echoed(victim, kMark));
  });
}

TEST_CASE_METHOD(RuntimeRig, "after a timeout or a cancellation the others carry on") {
  const bool cancel = GENERATE(false, true);
  simulate({.watchdog_us = 100}, [&] {
    vnpu_space& client = open_client();
    vnpu_model& good = load(client, echo_program(target, 5000, kMark, 100, 16384));
    vnpu_model& stuck = load(client, program_of(target, "wait engine=matrix value=1", 1, 1));
    const Job& suspended = submit(good, 0);
    wait(suspended, 10);
    Job& hung = submit(stuck, 1);
    const Job& queued = submit(good, 1);
    CHECK(wait(hung, 450) == VNPU_PENDING);
    if (cancel) {
      vnpu_cancel(&runtime, &hung.request);
    }
    wait(suspended);
    CHECK(hung.request.status == (cancel ? VNPU_CANCELLED : VNPU_TIMEOUT));
    CHECK(echoed(queued, kMark));
    CHECK(echoed(suspended, kMark));
    CHECK(runtime.statistics.resets == 1);
  });
}

TEST_CASE_METHOD(RuntimeRig,
                 "the watchdog's bite costs only the requests that were on the device") {
  simulate({.watchdog_us = 20}, [&] {
    vnpu_model& model = load(open_client(), echo_program(target, 5000, kMark, 400, 16384));
    const Job& suspended = submit(model, 0);
    wait(suspended, 10);
    const Job& running = submit(model, 1);
    const Job& queued = submit(model, 0);
    wait(running, 10);
    platform.delay_us(platform.context, 40);
    wait(queued);
    CHECK(running.request.status == VNPU_DEVICE_RESET);
    CHECK(suspended.request.status == VNPU_DEVICE_RESET);
    CHECK(echoed(queued, kMark));
  });
}

/// Strikes at random, and remembers whom a flipped bit excuses from giving the right output.
struct RandomFaults : hw::FaultInjector {
  const vnpu_runtime& runtime;
  std::mt19937 random{5};
  std::map<const vnpu_request*, bool> flipped;
  std::map<std::string, int> strikes;

  explicit RandomFaults(const vnpu_runtime& watched) : runtime(watched) {}

  bool strike(const char* kind, unsigned one_in) {
    const bool hit = random() % one_in == 0;
    if (hit) {
      ++strikes[kind];
    }
    return hit;
  }

  bool fails(const hw::MemoryAccess& /*access*/) override { return strike("bus error", 1500); }
  bool hangs(const hw::IssuedCommand& /*command*/) override { return strike("hang", 1000); }
  std::optional<std::int64_t> interrupt_delay(std::uint32_t /*sources*/) override {
    if (strike("lost interrupt", 50)) {
      return std::nullopt;
    }
    return strike("late interrupt", 50) ? random() % 30'000 : 0;
  }
  std::optional<std::int64_t> flipped_bit(const hw::MemoryAccess& access) override {
    // A job's own data: not saved VTCM, whose owner is not the one that runs.
    if (access.purpose != hw::Purpose::data || runtime.running == nullptr ||
        !strike("bit flip", 1000)) {
      return std::nullopt;
    }
    flipped[runtime.running->first] = true;
    return random() % (8 * access.bytes);
  }
};

TEST_CASE_METHOD(RuntimeRig, "10,000 jobs of mixed priority under injected faults") {
  constexpr int kJobs = 10'000;
  RandomFaults faults(runtime);
  bench.soc().npu.set_fault_injector(faults);
  std::map<vnpu_status, int> outcomes;
  int wrong = 0;
  simulate({.watchdog_us = 200, .poll_us = 20, .scrub = true}, [&] {
    std::vector<vnpu_model*> models;
    std::map<const vnpu_model*, Bytes> marks;
    for (std::uint8_t client = 0; client < 3; ++client) {
      vnpu_space& space = open_client();
      for (const std::int64_t vtcm_bytes : {std::int64_t{8192}, kVtcmBytes - (client * 4096)}) {
        const Bytes mark{client, static_cast<std::uint8_t>(models.size())};
        const std::int64_t bytes = 100 + (random() % 5000);
        models.push_back(&load(space, echo_program(target, bytes, mark, 4, vtcm_bytes)));
        marks[models.back()] = mark;
      }
    }
    vnpu_model& stray = load(open_client(), stray_program(target));

    const auto retire = [&](Job& job) {
      if (job.request.status == VNPU_PENDING) {
        return false;
      }
      ++outcomes[job.request.status];
      const bool excused = faults.flipped.erase(&job.request) != 0 ||
                           job.request.status != VNPU_OK || job.request.model == &stray;
      wrong += excused || echoed(job, marks[job.request.model]) ? 0 : 1;
      wrong += contents(job.tensors[0]) == job.input ? 0 : 1;
      release(job);
      return true;
    };
    for (int submitted = 0; submitted < kJobs; ++submitted) {
      const std::uint32_t priority = random() % VNPU_PRIORITY_COUNT;
      if (!jobs.empty() && jobs.back().request.model != &stray && random() % 30 == 0) {
        // At a neighbour's input: by the address that its owner uses, or by the physical one.
        const vnpu_buffer& input = jobs.back().tensors[0];
        const std::uint64_t physical = vnpu_table_translate(&input.space->table, input.address);
        submit(stray, priority, bytes_of_address(random() % 2 == 0 ? input.address : physical),
               100);
      } else {
        submit(*models[random() % models.size()], priority, {}, 100);
      }
      if (faults.strike("spurious interrupt", 20)) {
        bench.soc().npu.raise_interrupt(1U << (random() % 4));
      }
      wait(jobs.back(), jobs.size() < 12 ? random() % 20 : 200);
      jobs.remove_if(retire);
    }
    std::ranges::for_each(jobs, [&](const Job& job) { wait(job); });
    jobs.remove_if(retire);
    CHECK(jobs.empty());
  });
  CHECK(wrong == 0);
  CHECK(outcomes[VNPU_OK] + outcomes[VNPU_DEVICE_FAULT] + outcomes[VNPU_TIMEOUT] == kJobs);
  CHECK(outcomes[VNPU_OK] > kJobs * 8 / 10);
  CHECK(outcomes[VNPU_DEVICE_FAULT] > 100);
  CHECK(outcomes[VNPU_TIMEOUT] > 20);
  CHECK(faults.strikes.size() == 6);
  CHECK(runtime.statistics.preemptions > 1000);
  CHECK(runtime.statistics.vtcm_saves > 300);
}

}  // namespace
}  // namespace vnpu::testbench
