#include "hw_models/interconnect/arbiter.hpp"

#include <algorithm>

namespace vnpu::hw {

void Arbiter::add(const Request& request) {
  auto queue = std::ranges::find_if(queues_, [&](const Queue& each) {
    return each.priority < request.priority ||
           (each.priority == request.priority && each.port == request.port);
  });
  if (queue == queues_.end() || queue->priority != request.priority) {
    queue = queues_.insert(queue, {.priority = request.priority, .port = request.port});
  }
  queue->requests.push_back(request);
  ++waiting_;
}

Arbiter::Queue* Arbiter::next_queue() {
  Queue* best = nullptr;
  for (Queue& queue : queues_) {
    if (!queue.requests.empty() && (best == nullptr || (queue.priority == best->priority &&
                                                        queue.last_turn < best->last_turn))) {
      best = &queue;
    }
  }
  return best;
}

std::optional<Arbiter::Request> Arbiter::grant() {
  if (!has_waiting()) {
    return std::nullopt;
  }
  Queue& queue = *next_queue();
  Request request = queue.requests.front();
  while (free_slots_ == 0 || free_bytes_ < std::min(request.bytes, buffer_bytes_)) {
    if (releases_.empty()) {
      return std::nullopt;
    }
    ++free_slots_;
    free_bytes_ += releases_.front().bytes;
    room_since_ps_ = releases_.front().time_ps;
    releases_.pop_front();
  }
  --free_slots_;
  free_bytes_ -= request.bytes;
  --waiting_;
  queue.requests.pop_front();
  queue.last_turn = ++turn_;
  request.time_ps = std::max(request.time_ps, room_since_ps_);
  return request;
}

}  // namespace vnpu::hw
