#pragma once

#include <string>
#include <vector>
#include "testbench/report/report.hpp"
#include "testbench/session/options.hpp"

// What a run does with its values: golden files and dumps.
namespace vnpu::testbench {

/// The tensors that --expect and --dump-tensor name, which the program must therefore output.
std::vector<std::string> observed_tensors(const SessionOptions& given);

/// The files of --expect, read and held against the program's outputs before anything is simulated.
class Expectations {
 public:
  Expectations() = default;
  Expectations(const SessionOptions& given, const Program& program);

  [[nodiscard]] std::vector<compiler::Comparison> compare(
      const std::vector<compiler::Bytes>& outputs) const;

 private:
  struct Golden {
    size_t output = 0;
    DataType output_type = DataType::f32;
    compiler::Tensor tensor;
    compiler::Tolerance tolerance;
  };

  std::vector<Golden> goldens_;
};

/// Writes the tensors of --dump-tensor into --output-dir, and notes their files in the report.
void dump_tensors(const SessionOptions& given, const Program& program, Report& report);

}  // namespace vnpu::testbench
