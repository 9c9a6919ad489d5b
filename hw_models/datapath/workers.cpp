#include "hw_models/datapath/workers.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

namespace vnpu::hw {

void Workers::Batch::start(int count, Task task) {
  task_ = std::move(task);
  count_ = unfinished_ = count;
  taken_ = 0;
  failure_ = nullptr;
  {
    const std::scoped_lock lock(workers_.mutex_);
    workers_.open_.push_back(this);
    workers_.untaken_ += count;
  }
  workers_.untaken_.notify_all();
}

void Workers::Batch::wait() {
  // A helper that is slow to wake costs nothing, since this thread takes whatever is left.
  while (unfinished_ > 0) {
    if (!workers_.do_task(workers_.calling_thread(), this)) {
      std::this_thread::yield();
    }
  }
}

void Workers::Batch::finish() {
  wait();
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

Workers::Workers(int threads, double least_task_work) : least_task_work_(least_task_work) {
  for (int thread = 1; thread < std::min(threads, kMaxThreads); ++thread) {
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
  // Several for each, since the simulation's thread joins in late.
  constexpr int kTasksPerThread = 4;
  const int most = threads() > 1 ? kTasksPerThread * threads() : 1;
  return static_cast<int>(std::clamp<double>(work / least_task_work_, 1, most));
}

int Workers::calling_thread() const {
  const auto helper =
      std::ranges::find(helpers_, std::this_thread::get_id(), &std::jthread::get_id);
  return helper == helpers_.end() ? 0 : static_cast<int>(helper - helpers_.begin()) + 1;
}

bool Workers::do_task(int thread, const Batch* preferred) {
  if (untaken_ <= 0) {
    return false;
  }
  std::unique_lock lock(mutex_);
  if (open_.empty()) {
    return false;
  }
  const auto chosen = std::find(open_.begin(), open_.end() - 1, preferred);
  Batch& batch = **chosen;
  const int number = batch.taken_++;
  --untaken_;
  if (batch.taken_ == batch.count_) {
    open_.erase(chosen);
  }
  lock.unlock();
  try {
    batch.task_(number, thread);
  } catch (...) {
    const std::scoped_lock failing(mutex_);
    batch.failure_ = std::current_exception();
  }
  --batch.unfinished_;  // last, since the batch may then be destroyed
  return true;
}

void Workers::serve(int thread) {
  // Commands follow each other more closely than a sleeping thread can wake.
  constexpr std::chrono::microseconds kPatience(200);
  auto last_task = std::chrono::steady_clock::now();
  while (untaken_ != kStop) {
    if (do_task(thread, nullptr)) {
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
