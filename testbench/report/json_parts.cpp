#include "testbench/report/json_parts.hpp"

#include "spec/version.hpp"
#include "testbench/report/figures.hpp"
#include "testbench/report/report.hpp"

namespace vnpu::testbench {

std::string dump_json(const Json& json) {
  // In ASCII, so that no name can put a control character on a terminal.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json json_heading() { return {{"schema", kReportSchema}, {"version", kVersion}}; }

Json values_json(const ResolvedTarget& resolved) {
  Json json = Json::object();
  for (const TargetSetting& setting : resolved.settings) {
    std::visit([&](auto value) { json[setting.key] = value; }, setting.value);
  }
  return json;
}

Json memory_json(const Program& program) {
  const MemoryInfo& memory = program.memory;
  Json spills = Json::array();
  for (const SpillInfo& spill : program.notes.spills) {
    spills.push_back({{"tensor", spill.tensor}, {"bytes", spill.bytes}, {"reason", spill.reason}});
  }
  const int64_t spill_free_bytes = program.notes.spill_free_vtcm_bytes;
  return {{"fits", fits_in_vtcm(program)},
          {"peak_vtcm_bytes", memory.peak_vtcm_bytes},
          {"spill_bytes", memory.spill_bytes},
          {"fill_bytes", memory.fill_bytes},
          {"spill_fill_buffer_size", memory.spill_fill_buffer_size},
          {"unavoidable_bytes", program.notes.unavoidable_bytes},
          {"spill_free_vtcm_bytes", spill_free_bytes > 0 ? Json(spill_free_bytes) : Json()},
          {"spills", spills}};
}

Json patterns_json(const ProgramNotes& notes) {
  Json json = Json::array();
  for (const auto& [kind, node, detail] : notes.patterns) {
    json.push_back({{"kind", kind}, {"node", node}, {"detail", detail}});
  }
  return json;
}

}  // namespace vnpu::testbench
