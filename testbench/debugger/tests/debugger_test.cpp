#include "testbench/debugger/debugger.hpp"

#include <sstream>

#include "testbench/probe/tests/probed_runs.hpp"

namespace vnpu::testbench {
namespace {

struct DebuggedRun : CopyRun {
  std::optional<RunResult> result;

  /// What the debugger says to a script, with each complaint after "error: ".
  std::string transcript(const std::string& script) {
    std::istringstream lines(script);
    std::string text;
    const auto read_line = [&] {
      std::string line;
      return std::getline(lines, line) ? std::optional(line) : std::nullopt;
    };
    const auto complain = [&](const std::string& message) {
      text += "error: " + message + "\n";
      return true;
    };
    Debugger debugger({read_line, append_to(text), complain}, &program.notes);
    try {
      result = run({&debugger});
    } catch (const RunStopped&) {
      result.reset();
    }
    return text;
  }
};

TEST_CASE_METHOD(DebuggedRun, "it breaks before a write takes effect") {
  CHECK_THAT(transcript("break write job.doorbell\r\n\n# a comment\ncontinue\nread job.doorbell\n"
                        "step 100 ns\nREAD job.status.busy"),
             ContainsSubstring("breakpoint 1, write job.doorbell = 0x00000001\n"
                               "job.doorbell = 0x00000000\n") &&
                 ContainsSubstring("the step is over\njob.status.busy = 1\n"));
  CHECK_FALSE(result);
}

TEST_CASE_METHOD(DebuggedRun, "it catches the very first access, and quits before it") {
  CHECK_THAT(transcript("b read\nc"),
             ContainsSubstring("at 0.000 us: breakpoint 1, read  id.magic"));
  CHECK(transcript("quit").empty());
  CHECK_FALSE(result);
}

TEST_CASE_METHOD(DebuggedRun, "it steps by command and by time") {
  CHECK_THAT(transcript("step\nstep 2\n"),
             ContainsSubstring("sequencer starts 0x0000  load.argument") &&
                 !ContainsSubstring("0x0008") && ContainsSubstring("starts 0x0010  load.argument"));
  CHECK_THAT(transcript("step\nqueues"),
             ContainsSubstring("sequencer: starts a command\n  0x0000"));
  CHECK_THAT(transcript("step 1.5us\nwhere"), ContainsSubstring("\n1.500 us\n"));
  // A step that a breakpoint cuts short does not stop the run later.
  CHECK_THAT(transcript("break write\nstep 1us\ndelete\ncontinue"), !ContainsSubstring("is over"));
}

TEST_CASE_METHOD(DebuggedRun, "it shows the queues and memory, and changes no cycle") {
  program.notes.layers = {{"copy", {}}};
  program.notes.spans = {{kBodyOffset, 0}};
  const std::string text = transcript(
      "break command dma.copy\nc\ndump vtcm 0 4\ndelete 1\nstep 20ns\nqueues\n"
      "break interrupt job_done\nc\ndump vtcm 0 4\ndump 0x80000000 4\nc\nread interrupt.state\nc");
  CHECK_THAT(text, ContainsSubstring("dma 0 starts 0x0020  dma.copy") &&
                       ContainsSubstring("# layer copy\n0x00000000  00 00 00 00"));
  CHECK_THAT(text, ContainsSubstring("job ring: 1 submitted, 0 completed\n") &&
                       ContainsSubstring("at offset 0x20\n  0x0020  dma.copy"));
  CHECK_THAT(text, ContainsSubstring("interrupt job_done\n0x00000000  41 42 43 44") &&
                       ContainsSubstring("|ABCD|\n0x80000000 ") && ContainsSubstring("ended at") &&
                       !ContainsSubstring("error: "));
  REQUIRE(result);
  CHECK(result->outputs == inputs);
  CHECK(result->cycles == run({}).cycles);
}

TEST_CASE_METHOD(DebuggedRun, "writing a field keeps its neighbours") {
  CHECK_THAT(transcript("break command\nc\ndelete\nwrite interrupt.enable.error 0\n"
                        "write interrupt.test.error 1\nread interrupt\nc"),
             ContainsSubstring("interrupt.state = 0x00000002") &&
                 ContainsSubstring("(job_done=1 error=0 dma_done=1 iommu_fault=1)"));
  CHECK(result);
}

TEST_CASE_METHOD(DebuggedRun, "a bad command is explained, and the session goes on") {
  const auto [command, complaint] = GENERATE(table<std::string, std::string>({
      {"contnue", "did you mean 'continue'"},
      {"read", "read takes REGISTERS"},
      {"read dma[15]", "this device has no dma[15]"},
      {"write dma.control 1", "names 16 registers"},
      {"write dma[0].priority.rank 4", "from 0 to 0x3"},
      {"write job.status.bsy 1", "it has busy, preempting"},
      {"dump 0x10", "not all in device memory"},
      {"dump vtcm 0x7fffffffffffffff", "not all in VTCM"},
      {"dump buffer", "neither an address nor a symbol"},
      {"break command dma.cpy", "did you mean 'dma.copy'"},
      {"delete 4", "no breakpoint 4"},
      {"step 0", "at least 1"},
      {"continue\nstep", "the simulation has ended"},
  }));
  CHECK_THAT(transcript(command + "\nread id.version"),
             ContainsSubstring(complaint) && ContainsSubstring("id.version = 0x00000001"));
}

}  // namespace
}  // namespace vnpu::testbench
