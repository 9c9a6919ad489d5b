#include "testbench/report/report.hpp"

#include "cmake/testing/catch.hpp"
#include "testbench/report/figures.hpp"
#include "testbench/report/text_table.hpp"

namespace vnpu::testbench {
namespace {

ProgramNotes two_layers() {
  return {.layers = {{.name = "first", .macs = 8'192'000},
                     {.name = "second", .macs = 1'024'000, .mac_type = DataType::f16}},
          .spans = {{0, 0}, {100, 1}}};
}

hw::IssuedCommand issued(int64_t sequence, int64_t offset, Opcode opcode) {
  return {.sequence = sequence, .offset = offset, .command = {.opcode = opcode}};
}

/// 4,000 cycles of edge16, against an estimate of 2,000 to `upper_cycles`.
Report simulated_report(int64_t upper_cycles) {
  Report report{.program = {.notes = two_layers()}, .target = resolve_target("edge16")};
  report.estimate = {.whole = {.range = {2000, 3000, upper_cycles}}, .layers = {{}, {}}};
  report.simulation = {
      .result = {.cycles = 4000}, .usage = {.layers = {{1000}, {3000}}}, .work = {{}, {}}};
  return report;
}

TEST_CASE("a cycle belongs to the first compute command that has not completed") {
  const ProgramNotes notes = two_layers();
  LayerMeter meter(notes);
  const hw::IssuedCommand prefetch = issued(0, 100, Opcode::dma_copy);
  const hw::IssuedCommand product = issued(1, 0, Opcode::matrix_multiply);
  const hw::IssuedCommand overtaking = issued(2, 120, Opcode::vector_run);
  const hw::IssuedCommand late = issued(3, 140, Opcode::vector_run);

  meter.job_started(1000);
  meter.command_issued(prefetch, 1005);
  meter.command_issued(product, 1010);
  meter.command_issued(overtaking, 1011);
  meter.command_completed(overtaking, 1030);
  meter.command_completed(product, 1050);
  meter.command_completed(prefetch, 1060);
  meter.command_issued(late, 1070);
  meter.command_completed(late, 1080);
  meter.memory_accessed({.offset = 100, .bytes = 256}, 1006);
  meter.memory_accessed({.offset = 20, .bytes = 64, .is_write = true}, 1081);
  meter.memory_accessed({.purpose = hw::Purpose::commands, .bytes = 32}, 1001);
  meter.job_finished({}, 1090);

  CHECK(meter.usage().layers[0] == LayerUsage{50, 0, 64});
  CHECK(meter.usage().layers[1] == LayerUsage{40, 256, 0});
  CHECK(meter.usage().control_bytes == 32);
}

TEST_CASE("rates follow from the MACs, their types and the cycles") {
  const Report report = simulated_report(5000);
  // 8,192 int8 or 2,048 fp16 MACs a cycle: 1,000 and 500 cycles at peak.
  CHECK(matrix_utilisation(report) == Approx(1500.0 / 4000));
  CHECK(effective_tops(report) == Approx(2 * 9'216'000 / 4e-6 / 1e12));
  CHECK(latency_us(4000, report.program, report.target->target) == Approx(4 + 20));
}

TEST_CASE("a simulation outside the estimated range is flagged") {
  CHECK_THAT(to_text(simulated_report(4000)), ContainsSubstring("inside the range"));
  CHECK_THAT(to_json(simulated_report(4000)), ContainsSubstring(R"("within_range": true)"));
  CHECK_THAT(to_text(simulated_report(3999)), ContainsSubstring("OUTSIDE the range"));
  CHECK_THAT(to_json(simulated_report(3999)), ContainsSubstring(R"("within_range": false)"));
}

TEST_CASE("one wrong output fails the check") {
  Report report = simulated_report(5000);
  report.simulation->check = std::vector<compiler::Comparison>{{"a", true}, {"b", false}};
  CHECK_THAT(to_text(report), ContainsSubstring("MISMATCH") && !ContainsSubstring("outputs match"));
  CHECK_THAT(to_json(report), ContainsSubstring(R"("passed": false)"));
}

TEST_CASE("the costliest layer comes first") {
  const std::string text = to_text(simulated_report(5000));
  CHECK(text.find("second") < text.find("first"));
  CHECK_THAT(text, ContainsSubstring("3,000         0  75.0%"));
}

TEST_CASE("a program's report explains its spills, and gives a gap only for the solver") {
  Report report{.program = {.notes = two_layers()}};
  ProgramNotes& notes = report.program.notes;
  notes.spills = {{"small", 1024, "no room"}, {"large", 4096, "larger than VTCM"}};
  notes.spill_free_vtcm_bytes = 6144;
  notes.optimisations = {{"prefetch", false, "0 weights"}};
  notes.placement = "milp";
  notes.placed_bytes = 400;
  notes.least_placed_bytes = 300;
  CHECK_THAT(to_text(report), ContainsSubstring("larger than VTCM\n1 KiB  small") &&
                                  ContainsSubstring("with 6 KiB usable") &&
                                  ContainsSubstring("gap of 25.0%") &&
                                  ContainsSubstring("disabled"));
  CHECK_THAT(to_json(report), ContainsSubstring(R"("optimality_gap": 0.25)"));
  notes.placement = "greedy";
  CHECK_THAT(to_json(report), ContainsSubstring(R"("optimality_gap": null)"));
}

TEST_CASE("a table's columns line up on a terminal, whatever the script") {
  // An accented letter takes one column, and a Chinese character two.
  CHECK(format_table("<>", {{"caf\u00e9", "1"}, {"\u5c42", "\u00b5s"}, {"", "333"}}) ==
        "caf\u00e9    1\n\u5c42     \u00b5s\n      333\n");
}

TEST_CASE("a name stays text, whatever its bytes") {
  Report report = simulated_report(5000);
  report.program.notes.layers[0].name = "a\"\x1b[2J\xff";
  CHECK_THAT(to_json(report), ContainsSubstring("\"a\\\"\\u001b[2J\\ufffd\""));
  CHECK_THAT(to_text(report), ContainsSubstring("a\"\\x1b[2J"));
}

}  // namespace
}  // namespace vnpu::testbench
