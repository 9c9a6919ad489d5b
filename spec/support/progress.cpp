#include "spec/support/progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "spec/support/text.hpp"

namespace vnpu {
namespace {

constexpr std::chrono::milliseconds kQuietStart{2000};
constexpr std::chrono::milliseconds kRedrawInterval{200};

std::string format_time_span(double seconds) {
  const auto whole = static_cast<long>(std::min(seconds, 1e9));
  if (whole < 60) {
    return fmt::format("{} s", whole);
  }
  return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                      : fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

/// A line that wrapped could not be erased.
std::string fit_to_terminal(std::string line) {
  winsize size{};
  const size_t columns =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  line.resize(std::min(line.size(), columns - 1));
  return line;
}

/// The tasks under way, and the thread that draws them.
class ProgressLine {
 public:
  static ProgressLine& instance() {
    static ProgressLine line;
    return line;
  }

  ~ProgressLine() { hide(); }

  [[nodiscard]] bool is_shown() const { return shown_; }

  void show() {
    if (!shown_.exchange(true)) {
      painter_ = std::thread([this] { paint_until_hidden(); });
    }
  }

  void hide() {
    if (const std::scoped_lock lock(mutex_); !shown_.exchange(false)) {
      return;
    }
    hidden_.notify_one();
    painter_.join();
    erase();
  }

  void add(const Progress& task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(&task);
  }

  void remove(const Progress& task) {
    const std::scoped_lock lock(mutex_);
    std::erase(tasks_, &task);
    if (tasks_.empty()) {
      draw("");
    }
  }

  void erase() {
    const std::scoped_lock lock(mutex_);
    draw("");
  }

 private:
  void paint_until_hidden() {
    std::unique_lock lock(mutex_);
    for (auto pause = kQuietStart; !hidden_.wait_for(lock, pause, [this] { return !shown_; });
         pause = kRedrawInterval) {
      // A job in the background leaves the terminal to the one in front.
      const pid_t foreground = tcgetpgrp(STDERR_FILENO);
      if (!tasks_.empty() && (foreground < 0 || foreground == getpgrp())) {
        const std::string inner = tasks_.size() > 1 ? "; " + tasks_.back()->text() : "";
        draw(fit_to_terminal(printable(tasks_.front()->text() + inner)));
      }
    }
  }

  void draw(const std::string& line) {
    if (line != drawn_) {
      std::fputs(("\r\x1b[K" + line).c_str(), stderr);
      drawn_ = line;
    }
  }

  std::atomic<bool> shown_ = false;
  std::mutex mutex_;
  std::condition_variable hidden_;
  std::thread painter_;
  std::vector<const Progress*> tasks_;  // the outermost first
  std::string drawn_;
};

}  // namespace

Progress::Progress(std::string label, double total) : label_(std::move(label)), total_(total) {
  ProgressLine::instance().add(*this);
}

Progress::~Progress() { ProgressLine::instance().remove(*this); }

double Progress::elapsed_s() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

std::string Progress::text() const { return describe_progress(label_, done_, total_, elapsed_s()); }

std::string describe_progress(const std::string& label, double done, double total,
                              double elapsed_s) {
  // A total may be an estimate, and prove too low.
  if (done <= 0 || done >= total) {
    return fmt::format("{}, {} so far", label, format_time_span(elapsed_s));
  }
  return fmt::format("{} {:.0f}%, {} left", label, std::floor(100 * done / total),
                     format_time_span(std::ceil(elapsed_s * (total - done) / done)));
}

void show_progress_on_terminal() {
  const char* terminal = std::getenv("TERM");  // before any thread starts
  if (isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb")) {
    ProgressLine::instance().show();
  }
}

void hide_progress() { ProgressLine::instance().hide(); }

bool progress_is_shown() { return ProgressLine::instance().is_shown(); }

void erase_progress_line() { ProgressLine::instance().erase(); }

}  // namespace vnpu
