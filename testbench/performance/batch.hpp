#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Runs many cases of `vnpu run`, each in its own process, so that one failure does not affect the
// others. A finished case's result stays in the output folder's unfinished/ until all cases are
// done. That lets an interrupted run resume, and lets other machines contribute results.

namespace vnpu::testbench {

inline constexpr int kPlanFormat = 1;
inline constexpr size_t kMostCases = 10'000;

struct BatchCase {
  std::string name;
  std::string file_name;               // of its report
  std::vector<std::string> arguments;  // after "run"
};

struct BatchOptions {
  std::filesystem::path output_folder;
  std::filesystem::path working_folder = ".";  // the base of relative paths
  size_t jobs = 1;
  double timeout_s = 0;  // of host time, for each case
};

struct CaseOutcome {
  std::string report_path;  // in the output folder's reports/
  std::string error;        // if there is no report
};

class Batch {
 public:
  /// Creates and locks the output folder, and throws InputError if another run holds the lock.
  /// Removes the files named in `summaries`, so that an earlier run's cannot be mistaken for this
  /// run's.
  Batch(BatchOptions options, std::initializer_list<const char*> summaries);
  ~Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  /// JSON that tells another program what is left to run, and where to put the results.
  [[nodiscard]] std::string plan(const std::vector<BatchCase>& cases) const;

  /// Runs the remaining cases. On Ctrl-C it throws Interrupted, and keeps the finished results.
  std::vector<CaseOutcome> run(const std::vector<BatchCase>& cases);

 private:
  struct Entry;

  [[nodiscard]] std::vector<Entry> entries_of(const std::vector<BatchCase>& cases) const;
  void run_pending(std::vector<Entry>& entries) const;

  BatchOptions options_;
  std::filesystem::path journal_;
  int lock_ = -1;
};

}  // namespace vnpu::testbench
