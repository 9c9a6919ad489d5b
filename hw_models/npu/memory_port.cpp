#include "hw_models/npu/memory_port.hpp"

#include <algorithm>
#include <cstring>

namespace vnpu::hw {
namespace {

bool region_holds(const tlm::tlm_dmi& region, std::uint64_t address, std::int64_t bytes) {
  return address >= region.get_start_address() && address <= region.get_end_address() &&
         static_cast<std::uint64_t>(bytes - 1) <= region.get_end_address() - address;
}

bool region_serves(const tlm::tlm_dmi& region, const DeviceRequest& request) {
  return region_holds(region, request.physical_address, request.access.bytes) &&
         (request.access.is_write ? region.is_write_allowed() : region.is_read_allowed());
}

}  // namespace

MemoryPort::MemoryPort(DeviceContext& device, const CoreClock& clock)
    : Block(device.scheduler),
      device_(device),
      clock_(clock),
      no_data_(device.target.dma.burst_bytes) {
  for (int core = 0; core < device.target.cores; ++core) {
    taps_.emplace_back(*this, core);
  }
}

void MemoryPort::Tap::submit(std::shared_ptr<DeviceRequest> request) {
  request->access.queue.core = core;
  port.submit(std::move(request));
}

void MemoryPort::submit(std::shared_ptr<DeviceRequest> request) {
  if (device_.mode == Mode::functional) {
    if (const tlm::tlm_dmi* region = region_for(request)) {
      access_directly(*request, *region);
      return;
    }
  }
  waiting_.at(request->priority).push_back(std::move(request));
  ++waiting_count_;
  if (requesting_ == nullptr) {
    wake_at(std::max(now(), free_cycle_));
  }
}

void MemoryPort::step() {
  while (waiting_count_ > 0 && requesting_ == nullptr && reached(free_cycle_)) {
    auto& queue = *std::find_if(waiting_.rbegin(), waiting_.rend(),
                                [](const auto& other) { return !other.empty(); });
    std::shared_ptr<DeviceRequest> request = std::move(queue.front());
    queue.pop_front();
    --waiting_count_;
    if (!request->abandoned && launch(*request)) {
      send(std::move(request));
    }
  }
}

bool MemoryPort::launch(DeviceRequest& request) {
  const MemoryAccess& access = request.access;
  CoreContext& core = core_of(request);
  core.usage.count_bytes(access.bytes, access.is_write);
  core.notify(&Observer::memory_accessed, access);
  if (core.injector != nullptr && core.injector->fails(access)) {
    request.finish(now() + 1, Fault::bus);
    return false;
  }
  if (access.is_write) {
    ++taps_[core.number].unanswered_writes;
    flip_injected_bit(request);
  }
  return true;
}

void MemoryPort::land(DeviceRequest& request, std::int64_t cycle, Fault fault) {
  cycle += device_.jitter.next_cycles();
  if (request.access.is_write) {
    Tap& tap = taps_[request.access.queue.core];
    --tap.unanswered_writes;
    tap.last_write_cycle = std::max(tap.last_write_cycle, cycle);
    tap.write_waiters.wake_all();
  } else if (fault == Fault::none) {
    flip_injected_bit(request);
  }
  request.finish(cycle, fault);
}

void MemoryPort::flip_injected_bit(DeviceRequest& request) const {
  FaultInjector* injector = core_of(request).injector;
  if (injector == nullptr) {
    return;
  }
  const auto bit = injector->flipped_bit(request.access);
  if (request.data && bit >= 0 && bit < 8 * request.access.bytes) {
    request.data[*bit / 8] ^= 1U << (*bit % 8);
  }
}

bool MemoryPort::Tap::writes_have_landed(Block& waiter) {
  if (unanswered_writes > 0) {
    write_waiters.add(waiter);
    return false;
  }
  return waiter.reached(last_write_cycle);
}

MemoryPort::Payload& MemoryPort::payload_for(std::shared_ptr<DeviceRequest> request) {
  if (spare_payloads_.empty()) {
    Payload& fresh = payloads_.emplace_back();
    fresh.set_mm(this);
    fresh.attributes = new BusAttributes;
    fresh.set_extension(fresh.attributes);
    spare_payloads_.push_back(&fresh);
  }
  Payload& payload = *spare_payloads_.back();
  spare_payloads_.pop_back();
  const auto bytes = static_cast<unsigned int>(request->access.bytes);
  payload.set_command(request->access.is_write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
  payload.set_address(request->physical_address);
  payload.set_data_ptr(request->data ? request->data.get() : no_data_.data());
  payload.set_data_length(bytes);
  payload.set_streaming_width(bytes);
  payload.set_byte_enable_ptr(nullptr);
  payload.set_dmi_allowed(false);
  payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  payload.attributes->priority = request->priority;
  payload.attributes->timing_only = !request->data;
  payload.request = std::move(request);
  payload.acquire();
  return payload;
}

void MemoryPort::free(tlm::tlm_generic_payload* payload) {
  auto* own = static_cast<Payload*>(payload);
  own->reset();
  own->request.reset();
  spare_payloads_.push_back(own);
}

void MemoryPort::send(std::shared_ptr<DeviceRequest> request) {
  Payload& payload = payload_for(std::move(request));
  requesting_ = &payload;
  payload.sent_cycle = now();
  free_cycle_ = now() + 1;
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay;
  const tlm::tlm_sync_enum answer = (*socket_)->nb_transport_fw(payload, phase, delay);
  if (answer == tlm::TLM_ACCEPTED) {
    return;
  }
  if (answer == tlm::TLM_UPDATED && phase == tlm::END_REQ) {
    end_request(payload, delay);
    return;
  }
  take_response(payload, delay);
  if (answer == tlm::TLM_UPDATED) {
    phase = tlm::END_RESP;
    (*socket_)->nb_transport_fw(payload, phase, delay);
  }
  payload.release();
}

tlm::tlm_sync_enum MemoryPort::nb_transport_bw(tlm::tlm_generic_payload& payload,
                                               tlm::tlm_phase& phase, sc_core::sc_time& delay) {
  auto& own = static_cast<Payload&>(payload);
  if (phase == tlm::BEGIN_RESP) {
    take_response(own, delay);
    own.release();
    return tlm::TLM_COMPLETED;
  }
  if (phase == tlm::END_REQ) {
    end_request(own, delay);
  }
  return tlm::TLM_ACCEPTED;
}

void MemoryPort::end_request(const Payload& payload, const sc_core::sc_time& delay) {
  if (requesting_ != &payload) {
    return;
  }
  requesting_ = nullptr;
  free_cycle_ = std::max(free_cycle_, clock_.cycle_after(delay));
  if (waiting_count_ > 0) {
    wake_at(free_cycle_);
  }
}

void MemoryPort::take_response(Payload& payload, const sc_core::sc_time& delay) {
  end_request(payload, delay);
  if (payload.is_dmi_allowed()) {
    refused_.clear();
  }
  // Nothing takes no time, or a circular chain would never let time advance.
  land(*payload.request, std::max(clock_.cycle_after(delay), payload.sent_cycle + 1),
       payload.is_response_ok() ? Fault::none : Fault::bus);
}

const tlm::tlm_dmi* MemoryPort::region_for(const std::shared_ptr<DeviceRequest>& request) {
  for (const tlm::tlm_dmi& region : granted_) {
    if (region_serves(region, *request)) {
      return &region;
    }
  }
  const auto has_start = [&](const tlm::tlm_dmi& region) {
    return region_holds(region, request->physical_address, 1);
  };
  if (std::ranges::any_of(refused_, has_start)) {
    return nullptr;
  }
  Payload& payload = payload_for(request);
  tlm::tlm_dmi region;
  const bool granted = (*socket_)->get_direct_mem_ptr(payload, region);
  payload.release();
  if (granted && region_serves(region, *request)) {
    return &granted_.emplace_back(region);
  }
  if (!granted && has_start(region)) {
    refused_.push_back(region);
  }
  return nullptr;
}

void MemoryPort::access_directly(DeviceRequest& request, const tlm::tlm_dmi& region) {
  if (!launch(request)) {
    return;
  }
  std::uint8_t* memory =
      region.get_dmi_ptr() + (request.physical_address - region.get_start_address());
  const bool is_write = request.access.is_write;
  std::memcpy(is_write ? memory : request.data.get(), is_write ? request.data.get() : memory,
              request.access.bytes);
  const auto latency = is_write ? region.get_write_latency() : region.get_read_latency();
  land(request, std::max(clock_.cycle_after(latency), now() + 1), Fault::none);
}

void MemoryPort::invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) {
  std::erase_if(granted_, [&](const tlm::tlm_dmi& region) {
    return region.get_start_address() <= last && region.get_end_address() >= first;
  });
}

}  // namespace vnpu::hw
