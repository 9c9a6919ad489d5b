#include "hw_models/link/link_port.hpp"

#include <bit>

#include "spec/support/arithmetic.hpp"

namespace vnpu::hw {

void send_packet(CoreContext& sender, CoreSet receivers,
                 const std::shared_ptr<LinkPacket>& packet) {
  const LinkTarget& link = sender.target.link;
  packet->receivers_left = std::popcount(receivers);
  packet->port_cycles =
      ceil_div(packet->bytes,
               packet->receivers_left > 1 ? link.multicast_bytes_per_cycle : link.bytes_per_cycle);
  packet->arrival_cycle =
      sender.scheduler.now() + link.latency_cycles + sender.jitter.next_cycles();
  sender.usage.count_sent(packet->bytes);
  for (int core = 0; core < sender.job_cores.count; ++core) {
    if (has_core(receivers, core)) {
      sender.core_of_job(core).link->accept(packet);
    }
  }
}

LinkPort::LinkPort(CoreContext& context, Vtcm& vtcm)
    : Block(context.scheduler), context_(context), vtcm_(vtcm), port_(vtcm, *this) {
  context.link = this;
}

void LinkPort::accept(std::shared_ptr<LinkPacket> packet) {
  packets_.push_back(std::move(packet));
  wake_at(packets_.back()->arrival_cycle);
}

void LinkPort::clear() {
  port_.cancel();
  packets_.clear();
  writing_ = false;
}

void LinkPort::step() {
  while (!packets_.empty() && reached(packets_.front()->arrival_cycle)) {
    LinkPacket& packet = *packets_.front();
    if (!writing_) {
      const LineTraffic traffic = packet.destination.line_traffic(packet.position, packet.bytes,
                                                                  context_.target.vtcm.line_bytes);
      port_.begin(packet.port_cycles, {&traffic, 1}, context_.job_space.vtcm_base);
    }
    writing_ = port_.poll() != Activity::idle;
    if (writing_) {
      return;
    }
    deliver(packet);
    packets_.pop_front();
  }
}

void LinkPort::deliver(LinkPacket& packet) {
  if (packet.data) {
    packet.destination.write(vtcm_, context_.job_space, packet.position,
                             {packet.data.get(), static_cast<std::size_t>(packet.bytes)});
  }
  context_.usage.count_received(packet.bytes);
  if (--packet.receivers_left == 0) {
    packet.done_cycle = now() + context_.target.link.latency_cycles;
    packet.sender->wake_at(packet.done_cycle);
  }
}

}  // namespace vnpu::hw
