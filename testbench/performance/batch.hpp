#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Many calls of `vnpu run`, each in a process of its own, so that no failure spreads. A finished
// case waits in the output folder's unfinished/ until all are; that is how a run resumes, and how
// another machine's results come in.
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
  std::filesystem::path working_folder = ".";  // where the arguments' paths start
  size_t jobs = 1;
  double timeout_s = 0;  // of host time, for each case
};

struct CaseOutcome {
  std::string report_path;  // in the output folder's reports/
  std::string error;        // if there is no report
};

class Batch {
 public:
  /// Makes the output folder and holds it. If another run does, that is an InputError.
  /// Removes the files named `summaries`, lest an earlier run's pass for this one's.
  Batch(BatchOptions options, std::initializer_list<const char*> summaries);
  ~Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  /// JSON that tells another program what is left to run, and where to put the results.
  [[nodiscard]] std::string plan(const std::vector<BatchCase>& cases) const;

  /// Runs what is left. Ctrl-C throws Interrupted, and keeps what has finished.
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
