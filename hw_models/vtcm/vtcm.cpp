#include "hw_models/vtcm/vtcm.hpp"

#include <algorithm>
#include <utility>

#include "hw_models/datapath/background_arithmetic.hpp"
#include "hw_models/interfaces/vtcm_socket.hpp"

namespace vnpu::hw {

Vtcm::Port::Port(const char* name, Vtcm& vtcm)
    : socket(name, vtcm,
             {.request =
                  [this, &vtcm](auto& request) {
                    vtcm.take_request(*this, request);
                    return true;
                  },
              .ended =
                  [this, &vtcm](const auto* ended) {
                    if (ended == payload && is_answered) {
                      vtcm.release_banks(*this);
                    }
                  },
              .debug = [&vtcm](auto& request) { return vtcm.debug_access(request); },
              .direct_memory =
                  [&vtcm](auto& request, auto& region) {
                    return vtcm.grant_direct_access(request, region);
                  }}) {}

Vtcm::Vtcm(const sc_core::sc_module_name& name, const BlockSetup& given,
           const std::vector<std::string>& initiators)
    : Peripheral(name, given, {{RegisterBlock::vtcm}}),
      storage_(given.target.vtcm.usable_bytes),
      banks_(given.target.vtcm) {
  parameters.add_section(given.target, "vtcm");
  for (const std::string& initiator : initiators) {
    ports_.emplace_back(initiator.c_str(), *this);
  }
  storage_.expect_dense(0, storage_.bytes().size());
  if (given.garbage_seed) {
    lose_contents();
  }
  count_in(VNPU_VTCM_LINES_READ_LOW, lines_read_);
  count_in(VNPU_VTCM_LINES_WRITTEN_LOW, lines_written_);
  count_in(VNPU_VTCM_CONFLICTS_LOW, conflicts_);
  count_in(VNPU_VTCM_CONFLICT_CYCLES_LOW, conflict_cycles_);
}

std::span<std::uint8_t> Vtcm::bytes() const {
  setup.arithmetic.wait_for_all();
  return storage_.bytes();
}

void Vtcm::take_request(Port& port, tlm::tlm_generic_payload& payload) {
  if (tlm::tlm_generic_payload* superseded = port.payload) {
    release_banks(port);
    if (std::erase(unanswered_, &port) != 0) {
      superseded->set_response_status(tlm::TLM_GENERIC_ERROR_RESPONSE);
      port.socket.respond(*superseded);
    }
  }
  const auto* request = payload.get_extension<VtcmAccess>();
  if (request == nullptr || request->cycles == 0) {
    payload.set_response_status(request == nullptr ? tlm::TLM_COMMAND_ERROR_RESPONSE
                                                   : tlm::TLM_OK_RESPONSE);
    port.socket.respond(payload);
    return;
  }
  std::span<const LineTraffic> traffic;
  if (setup.mode != Mode::functional) {
    traffic = request->traffic;
  }
  for (const LineTraffic& part : traffic) {
    (part.is_write ? lines_written_ : lines_read_) += part.lines;
  }
  port.payload = &payload;
  port.is_answered = false;
  unanswered_.push_back(&port);
  banks_.begin(port.access, request->cycles, traffic, now());
  wake_for_next_end();
}

void Vtcm::release_banks(Port& port) {
  port.payload = nullptr;
  banks_.end(port.access, now());
  wake_for_next_end();
}

void Vtcm::wake_for_next_end() {
  std::int64_t next = kNever;
  for (const Port* port : unanswered_) {
    next = std::min(next, port->access.end_cycle());
  }
  wake_at(next);
}

// An initiator may end the response within the call, which moves the ends of the other accesses.
void Vtcm::step() {
  const auto has_ended = [&](const Port* port) { return port->access.end_cycle() <= now(); };
  for (auto port = std::ranges::find_if(unanswered_, has_ended); port != unanswered_.end();
       port = std::ranges::find_if(unanswered_, has_ended)) {
    Port& ended = **port;
    unanswered_.erase(port);
    answer(ended);
  }
  wake_for_next_end();
}

void Vtcm::answer(Port& port) {
  if (const std::int64_t added = port.access.added_cycles(); added > 0) {
    ++conflicts_;
    conflict_cycles_ += added;
    log.debug("bank conflicts added {} cycles to an access of {}", added, port.socket.basename());
  }
  port.is_answered = true;
  port.payload->set_response_status(tlm::TLM_OK_RESPONSE);
  port.socket.respond(*port.payload);
}

unsigned int Vtcm::debug_access(tlm::tlm_generic_payload& payload) const {
  std::span<std::uint8_t> memory = bytes();
  if (payload.get_address() >= memory.size() || (!payload.is_read() && !payload.is_write())) {
    return 0;
  }
  memory = memory.subspan(payload.get_address());
  memory = memory.first(std::min<std::size_t>(memory.size(), payload.get_data_length()));
  if (payload.is_write()) {
    std::copy_n(payload.get_data_ptr(), memory.size(), memory.begin());
  } else {
    std::ranges::copy(memory, payload.get_data_ptr());
  }
  return static_cast<unsigned int>(memory.size());
}

bool Vtcm::grant_direct_access(const tlm::tlm_generic_payload& payload,
                               tlm::tlm_dmi& region) const {
  const std::span<std::uint8_t> memory = storage_.bytes();
  if (payload.get_address() >= memory.size()) {
    region.set_start_address(memory.size());
    return false;
  }
  region.set_dmi_ptr(memory.data());
  region.set_end_address(memory.size() - 1);
  return true;
}

std::uint32_t Vtcm::live_bits(const RegisterInfo& info) const {
  switch (info.id) {
    case Register::vtcm_bytes:
      return setup.target.vtcm.usable_bytes;
    case Register::vtcm_banks:
      return setup.target.vtcm.banks;
    case Register::vtcm_line_bytes:
      return setup.target.vtcm.line_bytes;
    case Register::vtcm_status:
      return unanswered_.size() << VNPU_VTCM_STATUS_ACCESSES_SHIFT |
             bits_if(banks_.has_conflict(), VNPU_VTCM_STATUS_CONFLICT_MASK);
    default:
      return 0;
  }
}

void Vtcm::on_reset(ResetCause cause) {
  if (cause != ResetCause::software && power.read()) {
    lose_contents();
  }
}

void Vtcm::lose_contents() {
  if (setup.moves_data()) {
    const std::uint64_t occasion = (++losses_ * kMostCores) + setup.core;
    write_garbage(bytes(), setup.garbage_seed.value_or(0) + (occasion << 32));
  }
}

void Vtcm::trace_state(const Tracer& tracer) const {
  Peripheral::trace_state(tracer);
  for (const Port& port : ports_) {
    tracer.add(std::string(port.socket.basename()) + "_slowdown", port.access.slowdown());
  }
}

}  // namespace vnpu::hw
