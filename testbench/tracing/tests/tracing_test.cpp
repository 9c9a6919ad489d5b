#include <map>
#include <sstream>

#include "testbench/probe/register_pattern.hpp"
#include "testbench/probe/tests/probed_runs.hpp"
#include "testbench/tracing/register_trace.hpp"
#include "testbench/tracing/waveform.hpp"

namespace vnpu::testbench {
namespace {

/// Without the times.
std::string trace_with(const std::vector<std::string>& terms) {
  std::string text;
  RegisterTrace trace(append_to(text), RegisterFilter(terms));
  drive({&trace}, [](const vnpu_device* device) {
    vnpu_write(device, VNPU_DMA_PRIORITY(1), 2);
    for (int i = 0; i < 4; ++i) {
      vnpu_read(device, VNPU_DMA_STATUS(1));
    }
    vnpu_read(device, VNPU_QUEUE_STATUS(1));
    vnpu_write(device, VNPU_DMA_STATUS(0), 1);
  });
  std::istringstream lines(text);
  std::string events;
  for (std::string line; std::getline(lines, line);) {
    events += line.substr(line.find("us  ") + 4) + "\n";
  }
  return events;
}

TEST_CASE("a register trace decodes fields, folds polling and obeys its filter") {
  CHECK(trace_with({"dma", "queue[1]"}) ==
        "write dma[1].priority = 0x00000002 (rank=2)\n"
        "read  dma[1].status = 0x00000000 (busy=0 failed=0)\n"
        "... and 3 more\n"
        "read  queue[1].status = 0x00000000 (state=idle awaited_core=0 awaited=0 entries=0)\n"
        "write dma[0].status = 0x00000001 (busy=1) [ignored: read-only]\n");
  CHECK(trace_with({"write:DMA,!*.status"}) == "write dma[1].priority = 0x00000002 (rank=2)\n");
  CHECK_THAT(trace_with({"!read:*"}),
             !ContainsSubstring("read  ") &&
                 ContainsSubstring("power_request = 0x00000007 (core=1 matrix=1 vector=1)"));
}

TEST_CASE("patterns name registers") {
  CHECK(match_registers("dma.status").size() == VNPU_DMA_COUNT);
  CHECK(match_registers("dma[1]").size() == 5);
  CHECK(match_registers("job.*_low").size() == 3);
  CHECK(match_registers("0x200").at(0)->id == Register::interrupt_state);
  CHECK_THROWS_WITH(match_registers("job.dorbell"), ContainsSubstring("mean 'job.doorbell'"));
  CHECK_THROWS_WITH(match_registers("0x202"), ContainsSubstring("no register starts"));
}

/// For each signal, by scope and name, the picoseconds that it spent at each value.
std::map<std::string, std::map<int, std::int64_t>> time_at_values(const std::string& dump) {
  std::map<std::string, std::map<int, std::int64_t>> times;
  std::map<std::string, std::string> names;
  std::map<std::string, int> values;
  std::istringstream words(dump);
  std::string word;
  for (std::string scope, id; words >> word && word != "$dumpvars";) {
    if (word == "$scope") {
      words >> word >> scope;
    } else if (word == "$var") {
      words >> word >> word >> id >> word;
      names[id] = scope + "." + word;
    }
  }
  for (std::int64_t now_ps = 0; words >> word;) {
    const std::string rest = word.substr(1);
    if (word[0] == '#') {
      REQUIRE(std::stoll(rest) > now_ps);
      for (const auto& [id, value] : values) {
        times[names.at(id)][value] += std::stoll(rest) - now_ps;
      }
      now_ps = std::stoll(rest);
    } else if (word[0] == 'b') {
      words >> word;
      values[word] = std::stoi(rest, nullptr, 2);
    } else if (word != "$end") {
      values[rest] = word[0] - '0';
    }
  }
  return times;
}

TEST_CASE_METHOD(CopyRun, "the waveform agrees with the performance counters") {
  std::string dump;
  Waveform waveform(append_to(dump));
  const RunResult result = run({&waveform});
  auto times = time_at_values(dump);
  const auto cycles = [&](std::int64_t time_ps) {
    return static_cast<double>(time_ps) * 1e-12 * target.core.clock_hz;
  };
  CHECK(cycles(times.at("npu.job_running")[1]) == Approx(result.cycles).margin(1));
  CHECK(times.at("interrupt.line")[1] > 0);
  CHECK(times.at("interrupt.job_done")[1] == times.at("interrupt.line")[1]);
  CHECK(times.at("interrupt.error")[1] == 0);
  for (const EngineCounters& engine : result.counters.engines) {
    std::string name = engine.queue.name() + ".state";
    std::erase(name, ' ');
    for (int activity = 1; activity < kActivityCount; ++activity) {
      CAPTURE(name, activity);
      CHECK(cycles(times.at(name)[activity]) == Approx(engine.cycles[activity]).margin(1));
    }
  }
}

}  // namespace
}  // namespace vnpu::testbench
