#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sc_main/workload.hpp"

// What `vnpu run` does with the values of a run: golden files, dumps, and tracing a mismatch.
namespace vnpu::cli {

/// `others`, followed by the options read here.
std::vector<Option> with_validation_options(std::vector<Option> others);

/// The tensors that --expect and --dump-tensor name, which the program must therefore output.
std::vector<std::string> observed_tensors(const Arguments& arguments);

/// The files of --expect, read and held against the program's outputs before anything is simulated.
class Expectations {
 public:
  Expectations(const Arguments& arguments, const Program& program);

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

/// Writes the tensors of --dump-tensor into `directory`, and notes their files in the report.
void dump_tensors(const Arguments& arguments, const std::string& directory,
                  testbench::Report& report);

/// Runs the model again with every layer's result kept, and reports the first that is wrong.
void trace_mismatch(const Arguments& arguments, const std::vector<compiler::Bytes>& inputs,
                    testbench::RunOptions options, Workload& workload);

}  // namespace vnpu::cli
