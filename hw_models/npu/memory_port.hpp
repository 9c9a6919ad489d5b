#pragma once

#include <array>
#include <deque>
#include <memory>
#include <tlm>
#include <vector>

#include "hw_models/common/context.hpp"
#include "hw_models/common/device_bus.hpp"
#include "hw_models/interconnect/bus_attributes.hpp"
#include "hw_models/npu/core_clock.hpp"

namespace vnpu::hw {

/// The initiator behind the NPU's memory socket, which all cores share. It sends a request a cycle
/// at most, highest priority first, by the base protocol. In functional mode it uses DMI wherever
/// that is granted.
class MemoryPort : public Block, public tlm::tlm_bw_transport_if<>, private tlm::tlm_mm_interface {
 public:
  MemoryPort(DeviceContext& device, const CoreClock& clock);

  void connect(sc_core::sc_port_b<tlm::tlm_fw_transport_if<>>& socket) { socket_ = &socket; }

  [[nodiscard]] DeviceBus& bus_of(int core) { return taps_[core]; }

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) override;

 private:
  /// One core's way in.
  struct Tap : DeviceBus {
    Tap(MemoryPort& shared, int number) : port(shared), core(number) {}

    void submit(std::shared_ptr<DeviceRequest> request) override;
    bool writes_have_landed(Block& waiter) override;

    MemoryPort& port;
    int core;
    std::int64_t unanswered_writes = 0;
    std::int64_t last_write_cycle = 0;
    Waiters write_waiters;
  };

  struct Payload : tlm::tlm_generic_payload {
    std::shared_ptr<DeviceRequest> request;
    BusAttributes* attributes = nullptr;  // owned by the base class
    std::int64_t sent_cycle = 0;
  };

  void submit(std::shared_ptr<DeviceRequest> request);
  void step() override;
  void free(tlm::tlm_generic_payload* payload) override;

  [[nodiscard]] CoreContext& core_of(const DeviceRequest& request) const {
    return *device_.cores[request.access.queue.core];
  }
  /// Accounts for a request that is leaving. Returns false if an injected fault ended it.
  bool launch(DeviceRequest& request);
  void land(DeviceRequest& request, std::int64_t cycle, Fault fault);
  void flip_injected_bit(DeviceRequest& request) const;
  Payload& payload_for(std::shared_ptr<DeviceRequest> request);
  void send(std::shared_ptr<DeviceRequest> request);
  void end_request(const Payload& payload, const sc_core::sc_time& delay);
  void take_response(Payload& payload, const sc_core::sc_time& delay);
  /// Null unless DMI is granted for the whole request.
  const tlm::tlm_dmi* region_for(const std::shared_ptr<DeviceRequest>& request);
  void access_directly(DeviceRequest& request, const tlm::tlm_dmi& region);

  DeviceContext& device_;
  const CoreClock& clock_;
  sc_core::sc_port_b<tlm::tlm_fw_transport_if<>>* socket_ = nullptr;
  std::array<std::deque<std::shared_ptr<DeviceRequest>>, kControlPriority + 1> waiting_;
  std::int64_t waiting_count_ = 0;
  const Payload* requesting_ = nullptr;  // between its BEGIN_REQ and END_REQ
  std::int64_t free_cycle_ = 0;
  std::deque<Tap> taps_;
  std::deque<Payload> payloads_;
  std::vector<Payload*> spare_payloads_;
  std::vector<std::uint8_t> no_data_;  // what a request that moves no data points to
  std::vector<tlm::tlm_dmi> granted_;
  std::vector<tlm::tlm_dmi> refused_;
};

}  // namespace vnpu::hw
