#include "testbench/checkers/knowledge.hpp"

#include <algorithm>
#include <bit>

namespace vnpu::testbench {
namespace {

/// Of work that has ended. Firmware that never waits would otherwise slow each check more and more.
constexpr std::ptrdiff_t kMostUnacquired = 256;

/// Whether the read proves that the work has ended.
bool proves_end(const hw::RegisterAccess& read, const Work& work, bool is_resetting) {
  const Register id = read.info->id;
  if (work.state == Work::State::abandoned) {
    return !is_resetting && (id == Register::system_reset_status ||
                             id == Register::system_power_status || id == Register::job_status ||
                             id == Register::system_reset_cause || id == Register::dma_status);
  }
  switch (id) {
    case Register::job_completed:
      return !work.channel && work.has_ended();
    case Register::job_status:
      return !work.channel && (read.value & VNPU_JOB_STATUS_BUSY_MASK) == 0;
    case Register::dma_status:
      return work.channel == read.info->index[0] && (read.value & VNPU_DMA_STATUS_BUSY_MASK) == 0;
    case Register::error_status:
      return work.has_failed && work.has_ended();
    case Register::queue_status: {
      const std::uint32_t queue =
          work.channel ? VNPU_QUEUE_DMA(*work.channel) : VNPU_QUEUE_SEQUENCER;
      return work.has_ended() && static_cast<std::uint32_t>(read.info->index[0]) == queue;
    }
    default:
      return false;
  }
}

}  // namespace

std::shared_ptr<Work> Knowledge::start(int core, std::optional<int> channel,
                                       const Culprit& starter) {
  const auto work = std::make_shared<Work>();
  work->id = ++started_;
  work->core = core;
  work->channel = channel;
  work->starter = starter;
  work->started = advance();
  work->published = published_;
  for (const std::shared_ptr<Work>& other : live_) {
    if (is_in_flight(*other) && !other->is_in_queue(core, channel)) {
      work->rivals.push_back({other, known(*other)});
      if (!other->has_ended()) {
        other->rivals.push_back({work, 0});
      }
    }
  }
  live_.push_back(work);
  take_stock();
  return work;
}

void Knowledge::complete(Work& work, std::int64_t parts) {
  if (!sees_loads()) {
    work.known = work.known_in_handlers = work.acquired = parts;
  }
  take_stock();
}

void Knowledge::learn(Work& work, std::int64_t parts) {
  if (work.last_part && parts > *work.last_part) {
    parts = Work::kAllParts;
  }
  for (const std::shared_ptr<Work>& each : live_) {
    if (each->id > work.id || !each->is_in_queue(work.core, work.channel)) {
      continue;
    }
    const std::int64_t complete = each.get() == &work ? parts : Work::kAllParts;
    if (complete == Work::kAllParts && each->known_in_handlers != complete) {
      for (WorkListener* listener : listeners) {
        listener->work_learnt(*each);
      }
    }
    each->known_in_handlers = std::max(each->known_in_handlers, complete);
    each->known = in_handler_ ? each->known : std::max(each->known, complete);
  }
  has_unknown_work_ =
      std::ranges::any_of(live_, [](const auto& each) { return each->known != Work::kAllParts; });
}

void Knowledge::learn_from(const hw::RegisterAccess& read, bool is_resetting) {
  if (!sees_loads() || !has_unknown_work_) {
    return;
  }
  if (read.info->id == Register::interrupt_state) {
    return learn_from_sources(read.core, read.value);
  }
  for (const std::shared_ptr<Work>& work : live_) {
    if (work->core == read.core && is_in_flight(*work) && proves_end(read, *work, is_resetting)) {
      learn(*work);
    }
  }
}

// A source proves only the end that set it: later ones might not have come yet.
void Knowledge::learn_from_sources(int core, std::uint32_t sources) {
  for (; sources != 0; sources &= sources - 1) {
    const std::uint32_t source = std::uint32_t{1} << std::countr_zero(sources);
    Work* first = nullptr;
    for (const std::shared_ptr<Work>& work : live_) {
      if (work->core == core && (work->sources & source) != 0 &&
          (first == nullptr || work->end_order < first->end_order)) {
        first = work.get();
      }
    }
    for (const std::shared_ptr<Work>& work : live_) {
      // If none of them set it, the interrupt may have been late.
      const bool may_be_late = first == nullptr && work->core == core &&
                               work->state == Work::State::finished &&
                               work->done_source() == source;
      if (work.get() == first || may_be_late) {
        learn(*work);
      }
    }
  }
}

void Knowledge::forget_sources(int core, std::uint32_t sources) {
  for (const std::shared_ptr<Work>& work : live_) {
    work->sources &= work->core == core ? ~sources : ~0U;
  }
  take_stock();
}

void Knowledge::barrier(hw::Barrier kind) {
  if (kind.publishes()) {
    published_ = advance();
  }
  if (kind.acquires() && !live_.empty()) {
    for (const std::shared_ptr<Work>& work : live_) {
      work->acquired = std::max(work->acquired, known(*work));
    }
    take_stock();
  }
}

void Knowledge::enter_handler() {
  in_handler_ = true;
  ++context_;
}

void Knowledge::leave_handler(bool resumes) {
  in_handler_ = false;
  ++context_;
  const bool has_news = std::ranges::any_of(
      live_, [](const auto& work) { return work->known != work->known_in_handlers; });
  if (!resumes || !has_news) {
    share_with_all();
  }
}

void Knowledge::share_with_all() {
  messages_.clear();
  for (const std::shared_ptr<Work>& work : live_) {
    work->known = work->known_in_handlers;
  }
  take_stock();
}

void Knowledge::take_stock() {
  std::ptrdiff_t excess =
      std::ranges::count_if(live_, [](const auto& work) { return work->has_ended(); }) -
      kMostUnacquired;
  std::vector<const Work*> first_to_set;  // these explain the sources that are still set
  std::erase_if(live_, [&](const std::shared_ptr<Work>& work) {
    const bool explains_source =
        sees_loads() && work->sources != 0 && std::ranges::none_of(first_to_set, [&](auto* other) {
          return other->core == work->core && other->sources == work->sources;
        });
    if (explains_source) {
      first_to_set.push_back(work.get());
    }
    const bool is_settled = work->known == Work::kAllParts && work->acquired == Work::kAllParts;
    return work->has_ended() && !explains_source && (is_settled || excess-- > 0);
  });
  has_unknown_work_ =
      std::ranges::any_of(live_, [](const auto& work) { return work->known != Work::kAllParts; });
}

}  // namespace vnpu::testbench
