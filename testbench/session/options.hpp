#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "testbench/session/tensor.hpp"

// What steers a Session.
namespace vnpu {

namespace hw {
struct BlockFactories;
}
namespace testbench {
struct Console;
}

/// The options of `vnpu run`, with _ for -. One that is left empty has the command line's default.
struct SessionOptions {
  // The chip.
  std::optional<std::string> target{};
  std::vector<std::string> set{};  // "vtcm.size=2MiB"

  // The compiler.
  std::map<std::string, std::vector<std::int64_t>> shape{};
  std::map<std::string, std::int64_t> dim{};
  std::vector<std::string> from{};
  std::vector<std::string> to{};
  std::optional<std::string> precision{};
  std::vector<std::string> keep_wide{};
  std::optional<std::string> placement{};
  std::vector<std::string> disable{};
  bool relax_precision = false;
  std::optional<std::string> relaxed_type{};
  std::optional<std::string> dump_mps{};
  std::vector<std::string> dump_after{};  // the text goes to `on_dump`

  // Each run and estimate.
  std::vector<std::string> input{};  // "NAME=FILE" or "FILE.npz"
  std::optional<std::string> mode{};
  std::optional<std::string> cost_tables{};
  std::optional<std::int64_t> seed{};
  std::optional<std::int64_t> threads{};
  std::optional<std::int64_t> side_by_side{};
  bool iommu = false;
  std::optional<std::int64_t> jitter{};
  std::optional<std::int64_t> max_commands{};
  std::optional<std::chrono::duration<double>> timeout{};
  bool what_if = false;   // each run also times the changes that its diagnosis suggests
  bool roofline = false;  // the model is not compiled, and `estimate` gives its roofline alone

  // Checks and injected faults.
  bool check = false;
  std::optional<double> max_loss{};             // implies `check`
  std::map<std::string, std::string> expect{};  // the file, by the tensor's name
  std::optional<double> atol{};
  std::optional<double> rtol{};
  std::vector<std::string> waive{};
  std::vector<std::string> warn{};
  std::vector<std::string> fatal{};
  std::vector<std::string> inject{};
  std::optional<std::int64_t> fault_seed{};
  std::optional<std::int64_t> garbage{};
  bool data_cache = false;
  bool store_buffer = false;

  // Files that each run writes.
  std::optional<std::string> output_dir{};
  std::vector<std::string> dump_tensor{};
  std::optional<std::string> trace{};
  std::optional<std::string> register_trace{};  // "-" goes to `on_log`
  std::vector<std::string> register_filter{};
  std::optional<std::string> vcd{};  // likewise

  // The rest have no option on the command line.
  /// Records the engines' timeline for Report::html, as --html does.
  bool timeline = false;
  /// Hears what `vnpu run` prints on standard error while it simulates.
  std::function<void(std::string_view text)> on_log{};
  std::function<void(std::string_view text)> on_dump{};
  /// Runs under the debugger, as `vnpu debug` does. It must outlive the session.
  const testbench::Console* debugger = nullptr;
  /// Puts a TLM-2.0 protocol checker on every socket. A broken rule is a SystemC error.
  bool check_protocol = false;
  /// Builds modules of your own into the NPU of each run. It must outlive the session.
  const hw::BlockFactories* factories = nullptr;
  /// What reports list as `options`. By default, those above that are not empty.
  std::map<std::string, std::vector<std::string>> reported{};
  /// Stands in for the file, whose path then only names it and locates its external data.
  std::shared_ptr<const std::vector<std::uint8_t>> contents{};
  /// As `input`, but from memory.
  Tensors input_values{};
};

}  // namespace vnpu
