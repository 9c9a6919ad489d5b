#pragma once

#include <map>
#include <string>
#include <vector>

#include "spec/target/loader.hpp"
#include "testbench/generation/generation.hpp"

// The report of `vnpu generate`, as text and as JSON; see docs/guides/language-models.md.

namespace vnpu::testbench {

struct GenerationReport {
  std::string path;
  std::map<std::string, std::vector<std::string>> options;
  ResolvedTarget target;
  hw::Mode mode = hw::Mode::full;
  std::int64_t seed = 0;
  DecoderPrograms programs;
  Tokens prompt;  // the decoder's
  Tokens encoder_prompt;
  Generation generation;
  double streaming_bytes_per_s = 0;
  double compile_s = 0;
  std::vector<std::string> notes;     // sentences
  std::vector<std::string> warnings;  // sentences about precision

  [[nodiscard]] bool is_timed() const { return mode != hw::Mode::functional; }
};

std::string to_text(const GenerationReport& report);
std::string to_json(const GenerationReport& report);

}  // namespace vnpu::testbench
