#include "hw_models/npu/register_port.hpp"

#include <algorithm>
#include <cstring>

namespace vnpu::hw {
namespace {

bool disables_a_byte(const tlm::tlm_generic_payload& payload) {
  const unsigned char* enables = payload.get_byte_enable_ptr();
  const unsigned int count = std::min(payload.get_byte_enable_length(), payload.get_data_length());
  return enables != nullptr &&
         std::any_of(enables, enables + count, [](auto byte) { return byte != TLM_BYTE_ENABLED; });
}

tlm::tlm_response_status response_to(AccessOutcome outcome, bool partly_enabled) {
  switch (outcome) {
    case AccessOutcome::unmapped:
    case AccessOutcome::misaligned:
      return tlm::TLM_ADDRESS_ERROR_RESPONSE;
    case AccessOutcome::bad_width:
      return partly_enabled ? tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE : tlm::TLM_BURST_ERROR_RESPONSE;
    default:
      return tlm::TLM_OK_RESPONSE;
  }
}

}  // namespace

RegisterAccess RegisterPort::access_at(std::uint64_t address, std::int64_t bytes) const {
  const std::uint64_t window = address / VNPU_REGISTER_WINDOW_BYTES;
  const int core = window < cores_.size() ? static_cast<int>(window) : 0;
  return {.offset = address - VNPU_CORE_WINDOW(core), .bytes = bytes, .core = core};
}

void RegisterPort::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  delay += sc_core::sc_time(kAccessCycles / device_.scheduler.hertz(), sc_core::SC_SEC);
  if (!payload.is_read() && !payload.is_write()) {
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
    return;
  }
  const unsigned int length = payload.get_data_length();
  RegisterAccess access = access_at(payload.get_address(), length);
  access.is_write = payload.is_write();
  if (access.is_write && length > 0) {
    std::memcpy(&access.value, payload.get_data_ptr(), std::min(length, kRegisterBytes));
  }
  cores_[access.core].decode(access);
  const bool partly_enabled = disables_a_byte(payload);
  // Many initiators leave the streaming width at 0 when they do not stream.
  const bool streams = payload.get_streaming_width() != 0 && payload.get_streaming_width() < length;
  if ((partly_enabled || streams) && access.outcome != AccessOutcome::unmapped) {
    access.outcome = AccessOutcome::bad_width;
  }
  payload.set_response_status(response_to(access.outcome, partly_enabled));
  device_.cores[access.core]->notify(&Observer::register_accessed, access);
  if (access.is_write) {
    cores_[access.core].write(access);
  } else if (payload.is_response_ok()) {
    std::memcpy(payload.get_data_ptr(), &access.value, kRegisterBytes);
  }
}

tlm::tlm_sync_enum RegisterPort::nb_transport_fw(tlm::tlm_generic_payload& payload,
                                                 tlm::tlm_phase& phase, sc_core::sc_time& delay) {
  if (phase != tlm::BEGIN_REQ) {
    return tlm::TLM_ACCEPTED;
  }
  b_transport(payload, delay);
  return tlm::TLM_COMPLETED;
}

unsigned int RegisterPort::transport_dbg(tlm::tlm_generic_payload& payload) {
  unsigned int done = 0;
  for (; payload.is_read() && done < payload.get_data_length(); ++done) {
    const std::uint64_t address = payload.get_address() + done;
    RegisterAccess access = access_at(address - address % kRegisterBytes, kRegisterBytes);
    cores_[access.core].decode(access);
    if (access.outcome == AccessOutcome::unmapped) {
      break;
    }
    payload.get_data_ptr()[done] = access.value >> (8 * (address % kRegisterBytes));
  }
  return done;
}

bool RegisterPort::get_direct_mem_ptr(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& region) {
  region.allow_read_write();
  region.set_start_address(0);
  region.set_end_address(VNPU_CORE_WINDOW(cores_.size()) - 1);
  return false;
}

}  // namespace vnpu::hw
