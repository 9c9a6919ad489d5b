#include "hw_models/npu/memory_port.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "hw_models/tlm/payload_text.hpp"

namespace vnpu::hw {
namespace {

std::string port_name(const BlockSetup& core, const char* port) {
  return fmt::format("core_{}_{}", core.core, port);
}

/// It takes plain reads and writes.
tlm::tlm_response_status refusal_of(const tlm::tlm_generic_payload& payload) {
  if (!payload.is_read() && !payload.is_write()) {
    return tlm::TLM_COMMAND_ERROR_RESPONSE;
  }
  if (payload.get_byte_enable_ptr() != nullptr) {
    return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
  }
  const bool streams = payload.get_streaming_width() != 0 &&
                       payload.get_streaming_width() < payload.get_data_length();
  return streams ? tlm::TLM_BURST_ERROR_RESPONSE : tlm::TLM_OK_RESPONSE;
}

}  // namespace

MemoryPort::CorePorts::CorePorts(MemoryPort& port, const BlockSetup& core)
    : translated(port_name(core, "translated").c_str(), port,
                 {.request =
                      [this, &port](auto& payload) {
                        port.take_request(*this, translated, payload);
                        return true;
                      }}),
      table_walk(port_name(core, "table_walk").c_str(), port,
                 {.request =
                      [this, &port](auto& payload) {
                        port.take_request(*this, table_walk, payload);
                        return true;
                      }}),
      write_fence(port_name(core, "write_fence").c_str()),
      counted(port_name(core, "counted").c_str()),
      setup_(core) {
  write_fence.bind(static_cast<WriteFenceInterface&>(*this));
}

bool MemoryPort::CorePorts::writes_have_landed(Block& waiter) {
  if (unanswered_writes_ > 0) {
    write_waiters_.add(waiter);
    return false;
  }
  return waiter.reached(last_write_cycle_);
}

MemoryPort::MemoryPort(const sc_core::sc_module_name& name, const std::vector<BlockSetup>& setups)
    : Block(name, setups.front()) {
  parameters.add("priorities", std::int64_t{kControlPriority + 1});
  memory.bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
  for (const BlockSetup& each : setups) {
    cores_.emplace_back(*this, each);
  }
}

void MemoryPort::take_request(CorePorts& core, Responder& socket,
                              tlm::tlm_generic_payload& payload) {
  const auto* attributes = payload.get_extension<BusAttributes>();
  const Request request{
      .payload = &payload,
      .details = &details_of(payload, core.setup_.core),
      .socket = &socket,
      .core = &core,
      .priority = attributes != nullptr ? std::clamp(attributes->priority, 0, kControlPriority) : 0,
      .timing_only = attributes != nullptr && attributes->timing_only};
  if (const tlm::tlm_response_status refusal = refusal_of(payload);
      refusal != tlm::TLM_OK_RESPONSE) {
    payload.set_response_status(refusal);
    socket.respond(payload);
    return;
  }
  if (const tlm::tlm_dmi* region = setup.mode == Mode::functional && !request.details->abandoned
                                       ? direct_.region_for(payload, memory)
                                       : nullptr) {
    is_taking_request_ = true;
    access_directly(request, *region);
    is_taking_request_ = false;
    return;
  }
  waiting_[request.priority].push_back(request);
  ++waiting_count_;
  if (requesting_ == nullptr) {
    wake_at(std::max(now(), free_cycle_));
  }
}

void MemoryPort::step() {
  for (const auto& [request, cycle] : early_answers_) {
    request.socket->respond(*request.payload, clock->time_until(cycle));
  }
  early_answers_.clear();
  while (waiting_count_ > 0 && requesting_ == nullptr && reached(free_cycle_)) {
    auto& queue = *std::find_if(waiting_.rbegin(), waiting_.rend(),
                                [](const auto& other) { return !other.empty(); });
    const Request request = queue.front();
    queue.pop_front();
    --waiting_count_;
    if (request.details->abandoned) {
      answer(request, now(), false);
    } else if (launch(request)) {
      send(request);
    }
  }
}

bool MemoryPort::launch(const Request& request) {
  MemoryAccess& access = request.details->access;
  access.physical = request.payload->get_address();
  access.page_table = request.details->page_table;
  CorePorts& core = *request.core;
  core.counted.send({access.is_write ? &Usage::write_bytes : &Usage::read_bytes, access.bytes});
  core.setup_.tell_observers(&Observer::memory_accessed, access, now());
  FaultInjector* injector = core.setup_.instrumentation.injector;
  if (injector != nullptr && injector->fails(access)) {
    answer(request, now() + 1, false);
    return false;
  }
  core.unanswered_writes_ += access.is_write ? 1 : 0;
  return true;
}

void MemoryPort::land(const Request& request, std::int64_t cycle, bool succeeded) {
  cycle += setup.jitter.next_cycles();
  if (request.details->access.is_write) {
    CorePorts& core = *request.core;
    --core.unanswered_writes_;
    core.last_write_cycle_ = std::max(core.last_write_cycle_, cycle);
    core.write_waiters_.wake_all();
  } else if (succeeded) {
    flip_injected_bit(request, request.payload->get_data_ptr());
  }
  answer(request, cycle, succeeded);
}

void MemoryPort::answer(const Request& request, std::int64_t cycle, bool succeeded) {
  request.payload->set_response_status(succeeded ? tlm::TLM_OK_RESPONSE
                                                 : tlm::TLM_GENERIC_ERROR_RESPONSE);
  if (is_taking_request_) {
    // To complete the call with a delay would ask the core to hold its next request back.
    early_answers_.emplace_back(request, cycle);
    wake();
  } else {
    request.socket->respond(*request.payload, clock->time_until(cycle));
  }
}

void MemoryPort::flip_injected_bit(const Request& request, std::uint8_t* data) {
  FaultInjector* injector = request.core->setup_.instrumentation.injector;
  if (injector == nullptr) {
    return;
  }
  const MemoryAccess& access = request.details->access;
  const auto bit = injector->flipped_bit(access);
  if (!request.timing_only && bit >= 0 && bit < 8 * access.bytes) {
    data[*bit / 8] ^= 1U << (*bit % 8);
  }
}

void MemoryPort::access_directly(const Request& request, const tlm::tlm_dmi& region) {
  if (!launch(request)) {
    return;
  }
  const tlm::tlm_generic_payload& payload = *request.payload;
  std::uint8_t* bytes = region.get_dmi_ptr() + (payload.get_address() - region.get_start_address());
  if (payload.is_write()) {
    std::memcpy(bytes, payload.get_data_ptr(), payload.get_data_length());
    flip_injected_bit(request, bytes);
  } else {
    std::memcpy(payload.get_data_ptr(), bytes, payload.get_data_length());
  }
  const auto latency = payload.is_write() ? region.get_write_latency() : region.get_read_latency();
  land(request, std::max(clock->cycle_after(latency), now() + 1), true);
}

void MemoryPort::send(const Request& request) {
  const tlm::tlm_generic_payload& inner = *request.payload;
  Payload& payload = payloads_.take();
  payload.acquire();
  set_access(payload, inner.get_command(), inner.get_address(), inner.get_data_ptr(),
             inner.get_data_length());
  payload.attributes.priority = request.priority;
  payload.attributes.timing_only = request.timing_only;
  payload.attributes.bytes_skipped = false;
  payload.request = request;
  payload.sent_cycle = now();
  if (inner.is_write() && request.timing_only) {
    read_back_present_bytes(payload);
  } else if (inner.is_write() && request.core->setup_.instrumentation.injector != nullptr) {
    payload.own_data.assign(inner.get_data_ptr(), inner.get_data_ptr() + inner.get_data_length());
    payload.set_data_ptr(payload.own_data.data());
  }
  if (inner.is_write()) {
    flip_injected_bit(request, payload.get_data_ptr());
  }
  log.trace("sends a {}", Logged{payload});

  requesting_ = &payload;
  free_cycle_ = now() + 1;
  ++in_flight_;
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay;
  const tlm::tlm_sync_enum status = memory->nb_transport_fw(payload, phase, delay);
  if (status == tlm::TLM_ACCEPTED) {
    return;
  }
  if (status == tlm::TLM_UPDATED && phase == tlm::END_REQ) {
    end_request(payload, delay);
    return;
  }
  take_response(payload, delay);
  if (status == tlm::TLM_UPDATED) {
    phase = tlm::END_RESP;
    memory->nb_transport_fw(payload, phase, delay);
  }
  payload.release();
}

// A memory that does not know BusAttributes stores what a write carries, so the write carries what
// the memory already holds. That is not needed while every write so far was answered as skipped.
void MemoryPort::read_back_present_bytes(Payload& write) {
  write.carries_junk = true;
  if (memory_skips_writes_.value_or(false)) {
    return;
  }
  const unsigned int length = write.get_data_length();
  write.own_data.resize(length);
  write.set_data_ptr(write.own_data.data());
  tlm::tlm_generic_payload read;
  set_access(read, tlm::TLM_READ_COMMAND, write.get_address(), write.own_data.data(), length);
  write.carries_junk = memory->transport_dbg(read) != length;
}

void MemoryPort::check_timing_write(const Payload& write) {
  memory_skips_writes_ = memory_skips_writes_.value_or(true) && write.attributes.bytes_skipped;
  if (write.carries_junk && !write.attributes.bytes_skipped &&
      !std::exchange(has_warned_of_junk_, true)) {
    const std::string text = fmt::format(
        "{}: in timing mode writes carry no real data, and the memory at 0x{:x} did not say that "
        "it skipped one, so it now holds junk. Use full mode, or have the memory honour "
        "BusAttributes::timing_only and set bytes_skipped",
        name(), write.request.payload->get_address());
    SC_REPORT_WARNING("/vnpu/npu/timing_write", text.c_str());
  }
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
  free_cycle_ = std::max(free_cycle_, clock->cycle_after(delay));
  if (waiting_count_ > 0) {
    wake_at(free_cycle_);
  }
}

void MemoryPort::take_response(Payload& payload, const sc_core::sc_time& delay) {
  end_request(payload, delay);
  --in_flight_;
  if (payload.is_dmi_allowed()) {
    direct_.forget_refusals();
  }
  if (payload.is_write() && payload.attributes.timing_only && payload.is_response_ok()) {
    check_timing_write(payload);
  }
  // Nothing takes no time, or a circular chain would never let time advance.
  land(payload.request, std::max(clock->cycle_after(delay), payload.sent_cycle + 1),
       payload.is_response_ok());
}

void MemoryPort::trace_state(const Tracer& tracer) const {
  Block::trace_state(tracer);
  tracer.add("waiting_requests", waiting_count_);
  tracer.add("requests_in_flight", in_flight_);
}

}  // namespace vnpu::hw
