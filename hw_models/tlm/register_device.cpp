#include "hw_models/tlm/register_device.hpp"

#include <cstring>

#include "hw_models/common/local_time.hpp"

namespace vnpu::hw {

RegisterDevice::RegisterDevice(const sc_core::sc_module_name& name, bool allows_bytes)
    : sc_module(name), allows_bytes_(allows_bytes) {
  socket.register_b_transport(this, &RegisterDevice::b_transport);
  socket.register_transport_dbg(this, &RegisterDevice::transport_dbg);
}

void RegisterDevice::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  catch_up(delay);
  const uint64_t offset = payload.get_address();
  const unsigned bytes = payload.get_data_length();
  const std::optional<uint32_t> current = offset % 4 == 0 ? read(offset) : std::nullopt;
  if (!current) {
    payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  } else if (bytes != 4 && (bytes != 1 || !allows_bytes_)) {
    payload.set_response_status(tlm::TLM_BURST_ERROR_RESPONSE);
  } else if (payload.get_byte_enable_ptr() != nullptr) {
    payload.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
  } else {
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
    if (payload.is_write()) {
      uint32_t value = 0;
      std::memcpy(&value, payload.get_data_ptr(), bytes);
      write(offset, value);
    } else if (payload.is_read()) {
      std::memcpy(payload.get_data_ptr(), &*current, bytes);
      was_read(offset);
    }
  }
}

unsigned RegisterDevice::transport_dbg(tlm::tlm_generic_payload& payload) {
  unsigned done = 0;
  for (; payload.is_read() && done < payload.get_data_length(); ++done) {
    const uint64_t offset = payload.get_address() + done;
    const std::optional<uint32_t> word = read(offset / 4 * 4);
    if (!word) {
      break;
    }
    payload.get_data_ptr()[done] = static_cast<uint8_t>(*word >> (offset % 4 * 8));
  }
  return done;
}

}  // namespace vnpu::hw
