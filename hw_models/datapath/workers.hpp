#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

namespace vnpu::hw {

/// Host threads that share the arithmetic of one command. All of it is done before `run` returns,
/// so the simulation never sees them.
class Workers {
 public:
  static constexpr int kMaxThreads = 64;

  /// The caller of `run` is one of the threads. Work is counted in 8-bit multiply-adds, and less
  /// than `least_task_work` is not worth handing over.
  explicit Workers(int threads, double least_task_work = 1e6);
  ~Workers();

  [[nodiscard]] int threads() const { return static_cast<int>(failures_.size()); }

  [[nodiscard]] int tasks_for(double work) const;

  /// Calls `task(number, thread)` for each number below `count`, in any order. Calls that overlap
  /// differ in `thread`.
  void run(int count, const std::function<void(int, int)>& task);

 private:
  static constexpr int kStop = -1;

  void serve(int thread);
  /// Returns whether there was one to take.
  bool take_task(int thread);

  double least_task_work_;
  const std::function<void(int, int)>* task_ = nullptr;
  std::atomic<int> untaken_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::vector<std::exception_ptr> failures_;  // by thread
  std::vector<std::jthread> helpers_;
};

/// As Workers::run. One task needs no workers.
template <typename Task>
void run_tasks(Workers* workers, int count, const Task& task) {
  if (count == 1) {
    task(0, 0);
  } else {
    workers->run(count, std::cref(task));
  }
}

}  // namespace vnpu::hw
