#include "testbench/performance/batch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <thread>

#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/interruption.hpp"
#include "spec/support/progress.hpp"
#include "spec/support/text.hpp"
#include "testbench/performance/child_process.hpp"
#include "testbench/report/json_parts.hpp"

namespace vnpu::testbench {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kChildPollInterval{5};
constexpr size_t kLongestCaseError = 1000;

/// Empty if `path` is no file.
std::string stamp_of(const fs::path& path) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  return error ? ""
               : fmt::format("{}@{}", size,
                             fs::last_write_time(path, error).time_since_epoch().count());
}

/// A target file may rest on others.
std::string stamp_of_target(const fs::path& path) {
  try {
    return to_lower(path.extension().string()) == ".toml" ? to_toml(resolve_target(path)) : "";
  } catch (const InputError&) {
    return "";  // the case itself will say what is wrong
  }
}

/// Changes with the command, and with any file that a word of it names, alone or after a '='.
size_t identity_of(const std::string& name, const std::vector<std::string>& command,
                   const fs::path& folder) {
  std::string text = name + '\0' + folder.string();
  for (const std::string& word : command) {
    text += '\0' + word;
    for (size_t start = 0; start < word.size();
         start = std::min(word.find('=', start), word.size()) + 1) {
      const fs::path path = folder / word.substr(start);
      text += stamp_of(path) + stamp_of_target(path);
    }
  }
  return std::hash<std::string>()(text);
}

/// As one line.
std::string message_in(const std::string& path) {
  std::string message(trim(read_text_file(path).substr(0, kLongestCaseError)));
  std::ranges::replace(message, '\n', ' ');
  return message;
}

std::string describe_failure(int status, const std::string& message) {
  if (status < 0) {
    return fmt::format("it was ended by signal {}", -status);
  }
  return message.empty() ? "a check failed" : message;
}

void move_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) {
    throw InputError(fmt::format("cannot write '{}': {}", to.string(), error.message()));
  }
}

}  // namespace

struct Batch::Entry {
  std::vector<std::string> command;
  std::string stem;  // of its files in the journal
  std::string error;

  [[nodiscard]] std::string report_path() const { return stem + ".json"; }
  [[nodiscard]] std::string error_path() const { return stem + ".error"; }
  /// A killed run's children may still be writing theirs.
  [[nodiscard]] std::string scratch_path(const char* stream) const {
    return fmt::format("{}.{}.{}", stem, getpid(), stream);
  }
  [[nodiscard]] bool is_pending() const { return error.empty() && !file_exists(report_path()); }
};

Batch::Batch(BatchOptions options, std::initializer_list<const char*> summaries)
    : options_(std::move(options)) {
  make_directories(options_.output_folder);
  options_.working_folder = fs::canonical(options_.working_folder);
  journal_ = fs::canonical(options_.output_folder) / "unfinished";
  make_directories(journal_);
  lock_ = open(options_.output_folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw InputError(fmt::format("another run is using '{}'; wait, or give another --output-dir",
                                 options_.output_folder.string()));
  }
  for (const char* name : summaries) {
    std::error_code ignored;
    fs::remove(options_.output_folder / name, ignored);
  }
}

Batch::~Batch() { close(lock_); }

std::vector<Batch::Entry> Batch::entries_of(const std::vector<BatchCase>& cases) const {
  const std::string executable = fs::read_symlink("/proc/self/exe");
  std::vector<Entry> entries;
  for (const BatchCase& each : cases) {
    Entry& entry = entries.emplace_back(Entry{.command = {executable, "run", "--json=-"}});
    entry.command.insert(entry.command.end(), each.arguments.begin(), each.arguments.end());
    entry.stem = journal_ / fmt::format("{:016x}", identity_of(each.name, entry.command,
                                                               options_.working_folder));
    if (file_exists(entry.error_path())) {
      entry.error = describe_failure(1, message_in(entry.error_path()));
    }
  }
  return entries;
}

std::string Batch::plan(const std::vector<BatchCase>& cases) const {
  Json json = {{"plan_format", kPlanFormat},
               {"directory", options_.working_folder.string()},
               {"timeout_s", options_.timeout_s},
               {"cases", Json::array()}};
  const std::vector<Entry> entries = entries_of(cases);
  for (size_t index = 0; index < cases.size(); ++index) {
    if (const Entry& entry = entries[index]; entry.is_pending()) {
      json["cases"].push_back({{"name", cases[index].name},
                               {"command", entry.command},
                               {"report", entry.report_path()},
                               {"error", entry.error_path()}});
    }
  }
  return dump_json(json);
}

void Batch::run_pending(std::vector<Entry>& entries) const {
  struct Running {
    Running(Entry& started, const fs::path& folder)
        : entry(started),
          child(entry.command, folder, entry.scratch_path("out"), entry.scratch_path("err")) {}

    Entry& entry;
    ChildProcess child;
  };
  std::vector<Entry*> waiting;
  for (Entry& entry : entries) {
    if (entry.is_pending()) {
      waiting.push_back(&entry);
    }
  }
  if (waiting.size() < entries.size()) {
    fmt::print(stderr, "vnpu: {} of {} cases are already done\n", entries.size() - waiting.size(),
               entries.size());
  }
  const auto has_ended = [&](Running& running) {
    Entry& entry = running.entry;
    const std::optional<int> status = running.child.poll();
    if (status == 0) {
      move_file(entry.scratch_path("out"), entry.report_path());
    } else if (status) {
      entry.error = describe_failure(*status, message_in(entry.scratch_path("err")));
    } else if (running.child.elapsed_s() > options_.timeout_s) {
      entry.error = fmt::format("it did not end within {:g} s", options_.timeout_s);
    }
    return !entry.is_pending();
  };

  const OrderlyStop orderly_stop;
  Progress progress("running cases", static_cast<double>(waiting.size()));
  std::list<Running> running;
  for (auto next = waiting.begin(); next != waiting.end() || !running.empty();) {
    for (; next != waiting.end() && running.size() < options_.jobs; ++next) {
      running.emplace_back(**next, options_.working_folder);
    }
    std::this_thread::sleep_for(kChildPollInterval);
    progress.advance(static_cast<double>(running.remove_if(has_ended)));
    if (interruption_requested()) {
      const auto done = std::ranges::count_if(
          entries, [](const Entry& entry) { return file_exists(entry.report_path()); });
      throw Interrupted(
          fmt::format("{} of {} cases are done; the same command resumes", done, entries.size()));
    }
  }
}

std::vector<CaseOutcome> Batch::run(const std::vector<BatchCase>& cases) {
  const fs::path reports = options_.output_folder / "reports";
  make_directories(reports);
  std::vector<Entry> entries = entries_of(cases);
  run_pending(entries);

  std::error_code ignored;
  std::vector<CaseOutcome> outcomes;
  for (size_t index = 0; index < cases.size(); ++index) {
    const fs::path report = reports / cases[index].file_name;
    if (entries[index].error.empty()) {
      move_file(entries[index].report_path(), report);
      outcomes.push_back({.report_path = report});
    } else {
      fs::remove(report, ignored);
      outcomes.push_back({.error = entries[index].error});
    }
  }
  fs::remove_all(journal_, ignored);
  return outcomes;
}

}  // namespace vnpu::testbench
