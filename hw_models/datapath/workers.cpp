#include "hw_models/datapath/workers.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

namespace vnpu::hw {

Workers::Workers(int threads, double least_task_work)
    : least_task_work_(least_task_work), failures_(std::clamp(threads, 1, kMaxThreads)) {
  for (int thread = 1; thread < this->threads(); ++thread) {
    try {
      helpers_.emplace_back([this, thread] { serve(thread); });
    } catch (const std::system_error&) {
      break;  // the tasks go to the threads that the host could start
    }
  }
}

Workers::~Workers() {
  untaken_ = kStop;
  untaken_.notify_all();
}

int Workers::tasks_for(double work) const {
  return static_cast<int>(std::clamp<double>(work / least_task_work_, 1, threads()));
}

void Workers::run(int count, const std::function<void(int, int)>& task) {
  task_ = &task;
  unfinished_ = count;
  untaken_ = count;
  untaken_.notify_all();
  // A helper that is slow to wake costs nothing, since this thread takes whatever is left.
  while (take_task(0)) {
  }
  while (unfinished_ > 0) {
    std::this_thread::yield();
  }
  std::exception_ptr thrown;
  for (std::exception_ptr& failure : failures_) {
    thrown = failure ? std::exchange(failure, nullptr) : thrown;
  }
  if (thrown) {
    std::rethrow_exception(thrown);
  }
}

bool Workers::take_task(int thread) {
  int left = untaken_;
  while (left > 0 && !untaken_.compare_exchange_weak(left, left - 1)) {
  }
  if (left <= 0) {
    return false;
  }
  try {
    (*task_)(left - 1, thread);
  } catch (...) {
    failures_[thread] = std::current_exception();
  }
  --unfinished_;
  return true;
}

void Workers::serve(int thread) {
  // Commands follow each other more closely than a sleeping thread can wake.
  constexpr std::chrono::microseconds kPatience(200);
  auto last_task = std::chrono::steady_clock::now();
  while (untaken_ != kStop) {
    if (take_task(thread)) {
      last_task = std::chrono::steady_clock::now();
    } else if (std::chrono::steady_clock::now() - last_task < kPatience) {
      std::this_thread::yield();
    } else {
      untaken_.wait(0);
      last_task = std::chrono::steady_clock::now();
    }
  }
}

}  // namespace vnpu::hw
