#pragma once

#include <atomic>
#include <chrono>
#include <string>

namespace vnpu {

/// A task that may take a while. Once the process is two seconds old, a line on standard error
/// says how far it is and how long it has left. Tasks nest, and any thread may advance one.
/// Nothing is drawn, and no thread started, before show_progress_on_terminal has found a terminal.
class Progress {
 public:
  /// `label` is such as "simulating". `total` is in any unit that takes a steady time; without
  /// one, the line has the time spent instead.
  explicit Progress(std::string label, double total = 0);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance(double amount = 1) { done_.fetch_add(amount, std::memory_order_relaxed); }
  void advance_to(double done) { done_.store(done, std::memory_order_relaxed); }
  void set_total(double total) { total_.store(total, std::memory_order_relaxed); }

  [[nodiscard]] double elapsed_s() const;
  /// "simulating 42%, 7 s left".
  [[nodiscard]] std::string text() const;

 private:
  std::string label_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<double> done_ = 0;
  std::atomic<double> total_;
};

/// The text of a Progress.
std::string describe_progress(const std::string& label, double done, double total,
                              double elapsed_s);

/// For main: draws progress from now on, if standard error is a terminal.
void show_progress_on_terminal();
/// For a command whose user types at the terminal, or whose firmware prints to it.
void hide_progress();
bool progress_is_shown();

/// Call before writing to the terminal while a task may be under way.
void erase_progress_line();

}  // namespace vnpu
