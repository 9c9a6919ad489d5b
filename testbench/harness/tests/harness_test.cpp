#include "testbench/harness/harness.hpp"

#include <numeric>

#include "cmake/testing/catch.hpp"
#include "spec/program/program_file.hpp"
#include "spec/support/error.hpp"
#include "testbench/harness/look_ahead.hpp"
#include "testbench/harness/tests/programs.hpp"

namespace vnpu::testbench {
namespace {

struct SmallRun {
  Target target = load_target("sm8650", {});
  Bytes constants{9, 8, 7};
  std::vector<Bytes> inputs{Bytes(5000)};
  Program program = echo_program(target, 5000, constants, 3, 16384);
  RunOptions options;

  SmallRun() { std::iota(inputs[0].begin(), inputs[0].end(), 1); }

  RunResult run() { return run_program(program, target, inputs, options); }

  void use(const std::string& body) {
    program = program_of(target, body, 5000, 8, constants);
    program.memory.peak_vtcm_bytes = 8192;
    program.notes.layers = {{"stem", {"conv1", "relu1"}}};
    program.notes.spans = {{kBodyOffset, 0}};
  }

  template <typename Error>
  std::string message() {
    try {
      run();
    } catch (const Error& error) {
      return error.what();
    }
    return "nothing was thrown";
  }
};

struct JobTimer : hw::Observer {
  std::int64_t doorbell = 0;
  std::int64_t interrupt = 0;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t cycle) override {
    doorbell = access.offset == VNPU_JOB_DOORBELL ? cycle : doorbell;
  }
  void interrupts_changed(const hw::InterruptLines& lines, std::int64_t cycle) override {
    interrupt = lines.line ? cycle : interrupt;
  }
};

TEST_CASE_METHOD(SmallRun, "a program runs through the driver, in every mode") {
  options.iommu = GENERATE(false, true);
  JobTimer timer;
  options.observers = {&timer};
  const RunResult full = run();
  CHECK(full.outputs == std::vector<Bytes>{joined(inputs[0], constants)});
  CHECK(std::abs(full.cycles - (timer.interrupt - timer.doorbell)) <= 1);
  CHECK(full.counters.commands == 4 + 3 + (3 * 6) + 3 + 1);
  CHECK(full.counters.write_bytes >= 5006);
  REQUIRE(std::ssize(full.counters.engines) == 2 + target.vector.units + target.dma.channels);
  for (const EngineCounters& engine : full.counters.engines) {
    CHECK(std::reduce(engine.cycles.begin(), engine.cycles.end()) == full.cycles);
  }
  CHECK(run_program(parse_program(serialise(program)), target, inputs, options).cycles ==
        full.cycles);

  options.mode = hw::Mode::functional;
  CHECK(run().outputs == full.outputs);

  options.mode = hw::Mode::timing;
  inputs = {};
  CHECK(run().cycles == full.cycles);
  program.constants = {};
  CHECK(run().cycles == full.cycles);
}

TEST_CASE_METHOD(SmallRun, "constants behave as memory, though the simulator borrows them") {
  Bytes expected;
  SECTION("a write") {
    use("dma.fill rows=1 planes=1 bytes=1 pattern=5 destination=r1+1\n" + copy_line("r1", "0", 3) +
        copy_line("0", "r4", 3));
    expected = {9, 5, 7, 0, 0, 0, 0, 0};
  }
  SECTION("a read across their end") {
    use(copy_line("r1+1", "0", 8) + copy_line("0", "r4", 8));
    expected = {8, 7, 0, 0, 0, 0, 0, 0};
  }
  CHECK(run().outputs.at(0) == expected);
  CHECK(program.constants == constants);
}

TEST_CASE_METHOD(SmallRun, "timing mode holds neither absent constants nor tensors") {
  target = load_target("sm8650", {"ddr.size=64GiB"});
  program.constants = {};
  program.constant_bytes = std::int64_t{30} << 30;
  program.outputs[0].shape = {std::int64_t{30} << 30};
  options.mode = hw::Mode::timing;
  CHECK(run().outputs.empty());
}

TEST_CASE_METHOD(SmallRun, "what cannot run is an InputError that names the cause") {
  std::vector<std::string> expected;
  SECTION("other hardware") {
    target = load_target("sm8650", {"vtcm.size=256KiB", "vector.units=2"});
    expected = {"driver refused", "compiled for exactly 7936 KiB of usable VTCM",
                "the device has 248 KiB", "4 vector units (vector.units), but the device has 2"};
  }
  SECTION("absent constants") {
    program.constants = {};
    expected = {"constants are absent", "--mode timing"};
  }
  SECTION("a malformed program") {
    program.memory.peak_vtcm_bytes = 1 << 30;
    expected = {"peak_vtcm_bytes is 1073741824"};
  }
  SECTION("too little DDR") {
    program.memory.spill_fill_buffer_size = target.ddr.size_bytes - GENERATE(0, 30000);
    expected = {"ddr.size"};
  }
  SECTION("an input of the wrong size") {
    inputs[0].pop_back();
    expected = {"input 'x' needs 5000 bytes, but 4999"};
  }
  SECTION("no time") {
    options.timeout_s = 0;
    expected = {"--timeout"};
  }
  const std::string text = message<InputError>();
  for (const std::string& part : expected) {
    CHECK_THAT(text, ContainsSubstring(part));
  }
}

struct HangingEngine : hw::FaultInjector {
  bool hangs(const hw::IssuedCommand& /*command*/) override { return true; }
};

TEST_CASE_METHOD(SmallRun, "a fault or hang names the cause, command, layer and engines") {
  std::vector<std::string> expected;
  HangingEngine hanging_engine;
  options.mode = GENERATE(hw::Mode::full, hw::Mode::functional);
  options.max_commands = 10'000;
  SECTION("VTCM beyond the job's") {
    use(copy_line("r3", "8000", 200));
    expected = {"faulted (vtcm_range", "offset 0x20: dma.copy"};
  }
  SECTION("a write to the constants, under the IOMMU") {
    use(copy_line("0", "r1", 2));
    options.iommu = true;
    expected = {"faulted (permission, on dma 0)"};
  }
  SECTION("a deadlock") {
    use("wait engine=matrix counter=3 value=7\nsignal engine=matrix counter=3 value=7");
    expected = {"deadlock", "offset 0x20: wait", "matrix: waits for counter 3 to reach 7"};
  }
  SECTION("an engine that hangs") {
    use(copy_line("r3", "0", 200));
    options.fault_injector = &hanging_engine;
    expected = {"gave up after 3600 s", "offset 0x20: dma.copy"};
  }
  SECTION("a loop that misses its bound") {
    use("again:\nscalar operation=add result=r5 a=r5 b=3\n"
        "branch condition=not_equal a=r5 b=10 distance=again");
    expected = {"limit of 10,000 commands: it is in a loop", ": branch", "--max-commands"};
  }
  SECTION("a loop on data") {
    use("again:\nload.scalar type=u8 result=r5\nbranch condition=less a=r5 b=256 distance=again");
    expected = {"read VTCM 4,096 times without giving any engine work"};
  }
  SECTION("a loop on data that keeps an engine busy") {
    use("again:\nload.scalar type=u8 result=r5\ndma.fill\n"
        "branch condition=less a=r5 b=256 distance=again");
    expected = {"limit of 10,000 commands: it is still issuing"};
  }
  SECTION("a branch to itself, under the highest limit") {
    use("branch distance=0");
    options.max_commands = INT64_MAX;
    expected = {"it is in a loop", "offset 0x20: branch"};
  }
  SECTION("one endless transfer") {
    use("dma.fill destination_space=vtcm bytes=4 rows=4000000000 planes=4000000000");
    expected = {"one transfer of 4000000000 x 4000000000 runs"};
  }
  SECTION("a circular chain") {
    use("dma.chain descriptor=r1");
    program.constants.assign(program.constant_bytes = sizeof(vnpu_descriptor), 0);
    program.constants[1] = 0x20;  // next: the constants' own address, 0x80002000
    program.constants[3] = 0x80;
    expected = {"circular", "0x80002000"};
  }
  expected.insert(expected.end(), {"layer: stem (ONNX nodes conv1, relu1)",
                                   "\n    sequencer: ", "\n    vector 3: ", "\n    dma 3: "});
  const std::string text = message<DeviceFailure>();
  for (const std::string& part : expected) {
    CHECK_THAT(text, ContainsSubstring(part));
  }
}

TEST_CASE_METHOD(SmallRun, "a job may take minutes, and exactly as many commands as the limit") {
  target = load_target("sm8650", {"core.clock=1MHz"});
  program = echo_program(target, 5000, constants, 2000, 4 << 20);
  options.mode = hw::Mode::timing;
  options.max_commands = 4 + 3 + (2000 * 6) + 3 + 1;
  CHECK(run().cycles > 120'000'000);
  options.timeout_s = 1;
  CHECK_THAT(message<DeviceFailure>(), ContainsSubstring("gave up after 1 s"));
}

TEST_CASE_METHOD(SmallRun, "an exception inside the hardware leaves the next run sound") {
  struct Thrower : hw::Observer {
    void command_started(const hw::IssuedCommand& /*command*/, std::int64_t /*cycle*/) override {
      throw InternalError("planted");
    }
  } thrower;
  const RunResult before = run();
  options.observers = {&thrower};
  CHECK_THAT(message<std::exception>(), ContainsSubstring("planted"));
  options.observers = {};
  const RunResult after = run();
  CHECK(after.cycles == before.cycles);
  CHECK(after.outputs == before.outputs);
}

TEST_CASE_METHOD(SmallRun, "looking ahead is certain or silent") {
  const auto runaway = [&](const std::string& body, bool loads_give_zero = false) {
    use(body);
    return find_runaway_loop(program.commands, std::vector<std::uint64_t>{0, 0, 40, 0},
                             loads_give_zero, 104);
  };
  const std::string count = "again:\nscalar operation=add result=r5 a=r5 b=1\n";
  CHECK_FALSE(runaway(count + "branch condition=less a=r5 b=r3+10 distance=again"));
  CHECK(runaway(count + "branch condition=less a=r5 b=r3+11 distance=again"));
  CHECK(runaway("branch distance=0") == kBodyOffset);
  CHECK_FALSE(runaway("branch distance=-1000"));
  CHECK_FALSE(runaway("branch distance=2"));
  const std::string poll =
      "again:\nload.scalar type=u8 result=r5\n"
      "scalar operation=add result=r6 a=r5\nbranch a=r6 distance=again";
  CHECK_FALSE(runaway(poll));
  CHECK(runaway(poll, true));
}

}  // namespace
}  // namespace vnpu::testbench
