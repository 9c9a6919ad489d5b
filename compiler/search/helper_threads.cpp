#include "compiler/search/helper_threads.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>

#include "spec/support/interruption.hpp"

namespace vnpu::compiler {
namespace {

/// The search never sees further ahead than this many can work.
constexpr int kMostSearchThreads = 8;
/// How soon a thread that waits for a helper notices Ctrl-C.
constexpr std::chrono::milliseconds kInterruptionDelay{50};

}  // namespace

HelperThreads::HelperThreads(int threads) {
  for (int thread = 1; thread < std::min(threads, kMostSearchThreads); ++thread) {
    try {
      threads_.emplace_back([this] { help(); });
    } catch (const std::system_error&) {
      break;  // the work goes to the threads that the host could start
    }
  }
}

HelperThreads::~HelperThreads() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

void HelperThreads::offer(Work& work) {
  const std::scoped_lock lock(mutex_);
  offered_.push_back(&work);
  changed_.notify_all();
}

void HelperThreads::finish(Work& work) {
  std::unique_lock lock(mutex_);
  while (work.state != Work::State::over) {
    if (work.state == Work::State::offered) {
      run(work, lock);
    } else if (interruption_requested()) {
      work.is_unwanted = true;
      changed_.wait(lock);
    } else if (!offered_.empty()) {
      run(*offered_.front(), lock);
    } else {
      changed_.wait_for(lock, kInterruptionDelay);
    }
  }
}

void HelperThreads::withdraw(Work& work) {
  std::unique_lock lock(mutex_);
  std::erase(offered_, &work);
  work.is_unwanted = true;
  changed_.wait(lock, [&] { return work.state != Work::State::running; });
}

void HelperThreads::help() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_ending_ || !offered_.empty(); });
    if (is_ending_) {
      return;
    }
    const InterruptionScope scope(offered_.front()->is_unwanted);
    run(*offered_.front(), lock);
  }
}

void HelperThreads::run(Work& work, std::unique_lock<std::mutex>& lock) {
  std::erase(offered_, &work);
  work.state = Work::State::running;
  lock.unlock();
  work.run();
  lock.lock();
  work.state = Work::State::over;
  changed_.notify_all();
}

}  // namespace vnpu::compiler
