// vnpu::Session through its public header alone. regression/tests/test_library.py holds it against
// the command line.

#include "testbench/session/session.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <functional>
#include <iostream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <thread>
#include <tuple>

#include "cmake/testing/catch.hpp"
#include "cmake/testing/test_files.hpp"

namespace vnpu {
namespace {

using namespace std::chrono_literals;

std::string model() { return testing::source_path("examples/small_cnn.int8.onnx"); }

/// The model's one input, with every element `value`.
Tensors image_of(float value) {
  const std::vector<float> values(3 * 32 * 32, value);
  const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
  return {{"x", {DataType::f32, {1, 3, 32, 32}, {bytes, bytes + values.size() * sizeof(float)}}}};
}

struct MemoryUse {
  int64_t heap_bytes = 0;
  int64_t mapped_bytes = 0;  // of the address space: DDR and SystemC's stacks are not on the heap
};

MemoryUse memory_use() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  REQUIRE(pages > 0);
  const struct mallinfo2 heap = mallinfo2();
  return {.heap_bytes = static_cast<int64_t>(heap.uordblks + heap.hblkhd),
          .mapped_bytes = pages * sysconf(_SC_PAGESIZE) - static_cast<int64_t>(heap.arena)};
}

/// After some calls that let the caches fill.
MemoryUse growth_over_a_hundred(const std::function<void()>& action) {
  for (int call = 0; call < 20; ++call) {
    action();
  }
  const MemoryUse before = memory_use();
  for (int call = 0; call < 100; ++call) {
    action();
  }
  const MemoryUse after = memory_use();
  return {after.heap_bytes - before.heap_bytes, after.mapped_bytes - before.mapped_bytes};
}

void check_no_growth([[maybe_unused]] const MemoryUse& growth) {
#ifndef __SANITIZE_ADDRESS__  // which has an allocator of its own, and holds on to what is freed
  // The allocator counts the blocks in its own cache as in use, and their number wanders.
  CHECK(growth.heap_bytes < 16 * 1024);
  CHECK(growth.mapped_bytes <= 0);
#endif
}

/// Whether a run ends in that exception.
template <typename Error>
bool run_throws(const Session& session) {
  try {
    session.run();
  } catch (const Error&) {
    return true;
  }
  return false;
}

/// What `action` writes to standard output and standard error.
std::string printed_by(const std::function<void()>& action) {
  const testing::TemporaryDirectory folder;
  const std::string path = folder.path("printed");
  const auto redirect = [](int output, int error) {
    std::cout.flush();
    std::fflush(nullptr);
    dup2(output, STDOUT_FILENO);
    dup2(error, STDERR_FILENO);
    close(output);
    close(error);
  };
  const std::array saved{dup(STDOUT_FILENO), dup(STDERR_FILENO)};
  const int file = creat(path.c_str(), 0600);
  redirect(file, dup(file));
  try {
    action();
  } catch (const std::exception& error) {
    std::cerr << "thrown: " << error.what();
  }
  redirect(saved[0], saved[1]);
  std::ifstream text(path);
  return {std::istreambuf_iterator<char>(text), {}};
}

TEST_CASE("a session's outputs follow its inputs, and match the reference interpreter's") {
  const Session session(model(), {.check = true});
  const Result dark = session.run(image_of(-1));
  const Result light = session.run(image_of(1));
  CHECK(dark.passed);
  CHECK(light.passed);
  CHECK(nlohmann::json::parse(dark.report.json())["check"]["passed"] == true);
  CHECK(dark.outputs != light.outputs);
  CHECK(session.run(image_of(-1)).outputs == dark.outputs);
  const TensorInfo& output = session.outputs().at(0);
  CHECK(dark.outputs.at(output.name).shape == output.shape);
}

TEST_CASE("a saved program runs, verifies and estimates as its model does") {
  const testing::TemporaryDirectory folder;
  const std::string path = folder.path("model.vnpu");
  const Session compiled(model());
  compiled.save(path);
  const Session loaded(path);
  CHECK(loaded.run().outputs == compiled.run().outputs);
  CHECK(loaded.run().cycles == compiled.run().cycles);
  CHECK(loaded.verify().passed);
  CHECK(Session(path, {.target = "edge16"}).verify().warnings.size() == 1);
  CHECK_THAT(loaded.inspect().text(), !ContainsSubstring("absent"));

  const Session outline(path, {}, Session::Purpose::estimate);
  CHECK(outline.estimate().cycles == compiled.estimate().cycles);
  CHECK_THROWS_WITH(outline.run(), ContainsSubstring("without its weights"));
  CHECK_THROWS_WITH(outline.save(folder.path("copy.vnpu")),
                    ContainsSubstring("without its weights"));
}

TEST_CASE("an input that is compiled in may be given again, and its new value counts") {
  const std::string folder = testing::source_path("regression/cases/refused/if_with_unfit_branch/");
  const Session session(folder + "model.onnx", {.input = {folder + "inputs.npz"}});
  const auto rate_of = [](int64_t hertz) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(&hertz);
    return Tensors{{"in1", {DataType::i64, {}, {bytes, bytes + sizeof hertz}}}};
  };
  CHECK(session.run(rate_of(16000)).outputs == session.run().outputs);
  CHECK_THROWS_WITH(session.run(rate_of(8000)), ContainsSubstring("in else_branch"));
}

TEST_CASE("a report lists the options as they would be typed, and outlives its session") {
  const Result result =
      Session(model(), {.shape = {{"x", {1, 3, 32, 32}}}, .iommu = true, .timeout = 500ms}).run();
  const nlohmann::json report = nlohmann::json::parse(result.report.json());
  CHECK(report["options"] ==
        R"({"shape": ["x=1x3x32x32"], "iommu": ["true"], "timeout": ["0.5s"]})"_json);
  CHECK(report["cycles"] == result.cycles);
  CHECK_THAT(result.report.html(), ContainsSubstring("<html"));
}

TEST_CASE("bad options and inputs are exceptions that name the cause") {
  CHECK_THROWS_AS(Session("no such file.onnx"), InputError);
  CHECK_THROWS_WITH(Session(model(), {.precision = "fp8"}),
                    ContainsSubstring("--precision must be one of"));
  CHECK_THROWS_WITH(Session(model(), {.threads = 0}),
                    ContainsSubstring("--threads must be from 1"));
  CHECK_THROWS_WITH(Session(model(), {.mode = "timing", .check = true}),
                    ContainsSubstring("needs values"));

  const Session session(model());
  Tensors inputs = image_of(0);
  CHECK_THROWS_WITH(session.run({{"y", inputs["x"]}}), ContainsSubstring("no input 'y'"));
  inputs["x"].shape = {1, 32, 32, 3};
  CHECK_THROWS_WITH(session.run(inputs), ContainsSubstring("looks like NHWC"));
  inputs["x"].bytes.pop_back();
  CHECK_THROWS_WITH(session.run(inputs), ContainsSubstring("is not 12287 bytes"));
}

TEST_CASE("two live sessions run a hundred times each, alike, and memory does not grow") {
  const Session edge(model(), {.target = "edge16"});
  const Session quad(model(), {.target = "quad", .threads = 2, .check = true, .timeline = true});
  const Result first_edge = edge.run();
  const Result first_quad = quad.run();
  REQUIRE(first_edge.cycles != first_quad.cycles);
  bool all_alike = true;
  check_no_growth(growth_over_a_hundred([&] {
    for (const auto& [session, first] : {std::tie(edge, first_edge), std::tie(quad, first_quad)}) {
      const Result again = session.run();
      all_alike &= again.cycles == first.cycles && again.outputs == first.outputs;
    }
  }));
  CHECK(all_alike);
}

TEST_CASE("a run that fails leaves every session usable, and frees its memory") {
  const Session sound(model());
  const Result before = sound.run();
  const Session timed_out(model(), {.timeout = 1us});
  const Session cut_short(model(), {.max_commands = 10});
  const Session stopped(model(), {.fatal = {"all"}, .inject = {"bus-error,at=3"}});
  bool all_threw = true;
  check_no_growth(growth_over_a_hundred([&] {
    all_threw &= run_throws<DeviceFailure>(timed_out) && run_throws<DeviceFailure>(cut_short) &&
                 run_throws<FatalFinding>(stopped);
  }));
  CHECK(all_threw);
  const Result after = sound.run();
  CHECK(after.cycles == before.cycles);
  CHECK(after.outputs == before.outputs);
}

TEST_CASE("a session prints nothing, however its run ends") {
  const testing::TemporaryDirectory folder;
  bool all_threw = false;
  CHECK(printed_by([&] {
          const Session traced(model(), {.dump_after = {"all"},
                                         .check = true,
                                         .trace = folder.path("trace.json"),
                                         .register_trace = "-",
                                         .vcd = folder.path("waves.vcd")});
          traced.run();
          static_cast<void>(traced.estimate());
          static_cast<void>(traced.verify());
          all_threw = run_throws<DeviceFailure>(Session(model(), {.timeout = 1us})) &&
                      run_throws<DeviceFailure>(Session(model(), {.max_commands = 10})) &&
                      run_throws<FatalFinding>(
                          Session(model(), {.fatal = {"all"}, .inject = {"bus-error,at=3"}}));
        }).empty());
  CHECK(all_threw);
  CHECK(printed_by([] { std::cout << "a" << std::flush, std::cerr << "b"; }) == "ab");
}

TEST_CASE("what on_log throws reaches the caller as it is") {
  struct Unwanted {};
  const Session sound(model());
  const int64_t cycles = sound.run().cycles;
  const Session throwing(
      model(), {.register_trace = "-", .on_log = [](std::string_view) { throw Unwanted{}; }});
  CHECK(run_throws<Unwanted>(throwing));
  CHECK(sound.run().cycles == cycles);
}

TEST_CASE("a run from inside a simulation is refused") {
  const Session inner(model());
  std::string refusal;
  const auto run_inner = [&](std::string_view) {
    try {
      if (refusal.empty()) {
        inner.run();
      }
    } catch (const InputError& error) {
      refusal = error.what();
    }
  };
  const Session outer(model(), {.inject = {"bus-error,at=3"}, .on_log = run_inner});
  CHECK_THROWS(outer.run());
  CHECK_THAT(refusal, ContainsSubstring("inside a SystemC process"));
  CHECK(inner.run().cycles > 0);
}

TEST_CASE("the measure of growth sees a leak of 200 bytes a call") {
#ifndef __SANITIZE_ADDRESS__
  std::vector<std::string> kept;
  kept.reserve(200);
  CHECK(growth_over_a_hundred([&] { kept.emplace_back(200, 'x'); }).heap_bytes > 16 * 1024);
#endif
}

TEST_CASE("threads may share a session") {
  const Session session(model());
  const std::array expected{session.run(image_of(0)).outputs, session.run(image_of(1)).outputs};
  std::array<int, 2> right{};
  const auto work = [&](int index) {
    for (int run = 0; run < 10; ++run) {
      right[index] += session.run(image_of(index)).outputs == expected[index] ? 1 : 0;
    }
  };
  std::thread other(work, 1);
  work(0);
  other.join();
  CHECK(right == std::array{10, 10});
}

TEST_CASE("jitter is outside what was validated, whichever options the report lists") {
  const Session session(model(), {.mode = "timing", .jitter = 3, .reported = {{"seed", {"0"}}}});
  CHECK_THAT(session.run().report.text(), ContainsSubstring("real chips: the delays of --jitter"));
}

}  // namespace
}  // namespace vnpu
