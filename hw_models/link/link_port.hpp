#pragma once

#include <deque>
#include <memory>

#include "hw_models/common/device_bus.hpp"
#include "hw_models/dma/transfer.hpp"
#include "hw_models/vtcm/vtcm.hpp"

namespace vnpu::hw {

/// A chunk of a dma.send on its way to other cores.
struct LinkPacket {
  TransferSide destination;
  std::int64_t position = 0;
  std::int64_t bytes = 0;
  BurstData data;  // null if only the timing matters
  Block* sender = nullptr;

  std::int64_t arrival_cycle = 0;
  std::int64_t port_cycles = 0;  // that it takes of each receiver's port
  int receivers_left = 0;
  std::int64_t done_cycle = kNever;  // when the sender hears that the last of them has it
};

/// Hands a packet to `receivers`: cores of the sender's job, other than itself.
void send_packet(CoreContext& sender, CoreSet receivers, const std::shared_ptr<LinkPacket>& packet);

/// Where a core takes in what others send it: a packet at a time, in order of sending. It contends
/// for VTCM banks as an engine does.
class LinkPort : public Block {
 public:
  LinkPort(CoreContext& context, Vtcm& vtcm);

  void accept(std::shared_ptr<LinkPacket> packet);
  /// Drops what has not been written.
  void clear();

 private:
  void step() override;
  void deliver(LinkPacket& packet);

  CoreContext& context_;
  Vtcm& vtcm_;
  Vtcm::Port port_;
  std::deque<std::shared_ptr<LinkPacket>> packets_;
  bool writing_ = false;  // the first of them
};

}  // namespace vnpu::hw
