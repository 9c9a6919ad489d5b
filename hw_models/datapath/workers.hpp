// The pool of host threads that the matrix and vector units share.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace vnpu::hw {

/// Host threads for the arithmetic. A thread that waits for tasks does tasks meanwhile.
class Workers {
 public:
  static constexpr int kMaxThreads = 64;

  /// Takes its number, and that of its thread. Calls that overlap differ in the thread.
  using Task = std::function<void(int number, int thread)>;

  /// Tasks that run in any order, while the thread that started them goes on.
  class Batch {
   public:
    explicit Batch(Workers& workers) : workers_(workers) {}
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch() { wait(); }

    /// The tasks before must have finished.
    void start(int count, Task task);
    void wait();
    /// Waits, and throws what a task threw.
    void finish();

   private:
    friend class Workers;

    Workers& workers_;
    Task task_;
    int count_ = 0;
    int taken_ = 0;
    std::atomic<int> unfinished_ = 0;
    std::exception_ptr failure_;
  };

  /// The simulation's own thread is one of them. Work is counted in 8-bit multiply-adds, and less
  /// than `least_task_work` is not worth handing over.
  explicit Workers(int threads, double least_task_work = 1e6);
  ~Workers();

  [[nodiscard]] int threads() const { return static_cast<int>(helpers_.size()) + 1; }

  [[nodiscard]] int tasks_for(double work) const;

 private:
  static constexpr int kStop = -1;

  void serve(int thread);
  [[nodiscard]] int calling_thread() const;
  /// Of `preferred` if it has one left, or else of the newest batch. Returns whether there was any.
  bool do_task(int thread, const Batch* preferred);

  double least_task_work_;
  std::mutex mutex_;          // guards open_, and each batch's taken_ and failure_
  std::vector<Batch*> open_;  // those with tasks to take
  std::atomic<int> untaken_ = 0;
  std::vector<std::jthread> helpers_;
};

/// Returns when all have finished. One task needs no workers.
template <typename Task>
void run_tasks(Workers* workers, int count, const Task& task) {
  if (count == 1) {
    task(0, 0);
    return;
  }
  Workers::Batch batch(*workers);
  batch.start(count, std::cref(task));
  batch.finish();
}

}  // namespace vnpu::hw
