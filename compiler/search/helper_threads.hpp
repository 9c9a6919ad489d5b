// Lets other host threads work ahead on results that the search will probably ask for. The search
// itself stays on one thread and asks in the same order, so their number changes only the time.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace vnpu::compiler {

/// It must outlive the work that it is offered.
class HelperThreads {
 public:
  struct Work {
    enum class State : std::uint8_t { offered, running, over };

    std::function<void()> run;  // must not throw
    State state = State::offered;
    std::atomic<bool> is_unwanted = false;  // requests an interruption of the helper that runs it
  };

  /// `threads` counts the caller's too.
  explicit HelperThreads(int threads);
  ~HelperThreads();
  HelperThreads(const HelperThreads&) = delete;
  HelperThreads& operator=(const HelperThreads&) = delete;

  void offer(Work& work);
  /// Does the work, or if a helper has begun it, does other work until that one is done.
  void finish(Work& work);
  /// When it returns, no thread runs the work or ever will.
  void withdraw(Work& work);

 private:
  void help();
  void run(Work& work, std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Work*> offered_;
  bool is_ending_ = false;
  std::vector<std::thread> threads_;
};

/// The result of a function without side effects. A helper may compute it early; otherwise get()
/// does. If get() is never called, neither the result nor an error shows.
template <typename Result>
class EarlyResult {
 public:
  /// `helpers` may be null.
  EarlyResult(HelperThreads* helpers, std::function<Result()> compute)
      : helpers_(helpers), task_(std::move(compute)), result_(task_.get_future()) {
    work_.run = [this] { task_(); };
    if (helpers_ != nullptr) {
      helpers_->offer(work_);
    }
  }
  ~EarlyResult() {
    if (helpers_ != nullptr) {
      helpers_->withdraw(work_);
    }
  }
  EarlyResult(const EarlyResult&) = delete;
  EarlyResult& operator=(const EarlyResult&) = delete;

  /// Only once. Throws what the function throws.
  Result get() {
    if (helpers_ != nullptr) {
      helpers_->finish(work_);
    } else {
      task_();
    }
    return result_.get();
  }

 private:
  HelperThreads* helpers_;
  std::packaged_task<Result()> task_;
  std::future<Result> result_;
  HelperThreads::Work work_;
};

}  // namespace vnpu::compiler
