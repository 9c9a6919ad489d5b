#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "compiler/analysis/verifier/findings.hpp"
#include "spec/program/program.hpp"
#include "spec/target/loader.hpp"

// What the JSON reports share.
namespace vnpu::testbench {

using Json = nlohmann::ordered_json;

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// Bytes of a name that are not UTF-8 become U+FFFD.
std::string dump_json(const Json& json);
Json json_heading();
Json values_json(const ResolvedTarget& resolved);
Json memory_json(const Program& program);
Json patterns_json(const ProgramNotes& notes);
Json findings_json(const compiler::Findings& findings);

}  // namespace vnpu::testbench
