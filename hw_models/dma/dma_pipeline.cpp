#include "hw_models/dma/dma_pipeline.hpp"

#include <bit>
#include <cstddef>
#include <cstring>
#include <utility>

#include "spec/support/arithmetic.hpp"

namespace vnpu::hw {

using SideKind = TransferSide::Kind;

std::int64_t DmaPipeline::add_chunk(QueueEntry& entry, const Transfer& transfer,
                                    std::int64_t position) {
  const std::int64_t bytes =
      transfer.chunk_bytes(position, burst_limit(setup_.target, space_.page_table));
  chunks_.push_back({.entry = &entry, .transfer = transfer, .position = position, .bytes = bytes});
  ++entry.chunks;
  Chunk& chunk = chunks_.back();
  if (position == 0 && setup_.jitter.is_on()) {
    chunk.ready_cycle = channel_.now() + setup_.jitter.next_cycles();
  }
  if (setup_.moves_data()) {
    chunk.data = std::make_unique_for_overwrite<std::uint8_t[]>(bytes);
  }
  if (transfer.source.kind == SideKind::device) {
    send(chunk, false);
  }
  return bytes;
}

void DmaPipeline::add_done_bit(QueueEntry& entry, std::uint64_t descriptor, std::uint32_t flags,
                               std::int64_t link) {
  flags |= VNPU_DESCRIPTOR_DONE;
  const TransferSide field{.address = descriptor + offsetof(vnpu_descriptor, flags),
                           .run_bytes = sizeof flags};
  chunks_.push_back({.entry = &entry,
                     .transfer = {.destination = field, .link = link},
                     .bytes = sizeof flags,
                     .is_done_bit = true,
                     .has_passed = true,
                     .data = std::make_unique<std::uint8_t[]>(sizeof flags)});
  std::memcpy(chunks_.back().data.get(), &flags, sizeof flags);
  ++entry.chunks;
}

std::optional<DeviceError> DmaPipeline::advance() {
  auto error = pass_chunks();
  return error ? error : retire_chunks();
}

Activity DmaPipeline::activity() const {
  return passing_ == Activity::idle && !empty() ? Activity::memory : passing_;
}

void DmaPipeline::clear() {
  channel_.vtcm.cancel();
  chunks_.clear();
  passed_ = 0;
  in_datapath_ = nullptr;
  passing_ = Activity::idle;
}

DmaPipeline::Chunk* DmaPipeline::next_to_pass() {
  while (passed_ < chunks_.size() && chunks_[passed_].has_passed) {
    ++passed_;
  }
  bool is_held_up = false;  // by an earlier chunk of the same transfer
  for (std::size_t index = passed_; index < chunks_.size(); ++index) {
    Chunk& chunk = chunks_[index];
    is_held_up = is_held_up && chunk.position != 0;
    if (chunk.has_passed || is_held_up) {
      continue;
    }
    if ((!chunk.burst || chunk.burst.arrived()) && channel_.reached(chunk.ready_cycle)) {
      return &chunk;
    }
    if (!setup_.jitter.is_on()) {
      break;
    }
    is_held_up = true;
  }
  return nullptr;
}

std::optional<DeviceError> DmaPipeline::pass_chunks() {
  while (true) {
    if (in_datapath_ == nullptr) {
      Chunk* next = next_to_pass();
      if (next == nullptr) {
        return std::nullopt;
      }
      if (next->burst && next->burst->fault != Fault::none) {
        return next->burst->error();
      }
      begin_pass(*next);
      in_datapath_ = next;
    }
    passing_ = channel_.vtcm.poll();
    if (passing_ != Activity::idle) {
      return std::nullopt;
    }
    end_pass(*in_datapath_);
    std::exchange(in_datapath_, nullptr)->has_passed = true;
  }
}

std::optional<DeviceError> DmaPipeline::retire_chunks() {
  for (; passed_ > 0; --passed_) {
    Chunk& chunk = chunks_.front();
    if (chunk.is_done_bit && !chunk.burst) {
      send(chunk, true);
    }
    if (chunk.burst && !chunk.burst.arrived()) {
      break;
    }
    if (chunk.burst && chunk.burst->fault != Fault::none) {
      return chunk.burst->error();
    }
    if (chunk.packet && !channel_.reached(chunk.packet->done_cycle)) {
      break;
    }
    --chunk.entry->chunks;
    chunks_.pop_front();
  }
  return std::nullopt;
}

void DmaPipeline::begin_pass(Chunk& chunk) {
  if (chunk.burst) {
    chunk.data = std::move(chunk.burst->data);
    chunk.burst = {};
  } else if (chunk.data) {
    read_on_chip(chunk);
  }
  const Transfer& transfer = chunk.transfer;
  std::array<LineTraffic, 2> traffic;
  std::size_t sides = 0;
  for (const TransferSide* side : {&transfer.source, &transfer.destination}) {
    if (side->kind == SideKind::vtcm && (side == &transfer.source || writes_here(transfer))) {
      traffic[sides] =
          side->line_traffic(chunk.position, chunk.bytes, setup_.target.vtcm.line_bytes);
      traffic[sides++].is_write = side == &transfer.destination;
    }
  }
  channel_.vtcm.begin(transfer.chunk_cycles(chunk.position, chunk.bytes, setup_.target.dma),
                      std::span(traffic).first(sides), space_.vtcm_base);
}

void DmaPipeline::read_on_chip(Chunk& chunk) const {
  const TransferSide& source = chunk.transfer.source;
  const std::uint8_t* vtcm = channel_.vtcm.bytes_of(space_).data();
  std::uint8_t* next = chunk.data.get();
  source.each_piece(chunk.position, chunk.bytes, [&](std::uint64_t address, std::int64_t bytes) {
    if (source.kind == SideKind::vtcm) {
      std::memcpy(next, vtcm + address, bytes);
    } else {
      const std::uint32_t word = std::rotr(chunk.transfer.pattern, 8 * (address % 4));
      std::int64_t done = 0;
      for (; done + 4 <= bytes; done += 4) {
        std::memcpy(next + done, &word, 4);
      }
      std::memcpy(next + done, &word, bytes - done);
    }
    next += bytes;
  });
}

void DmaPipeline::end_pass(Chunk& chunk) {
  const TransferSide& destination = chunk.transfer.destination;
  if (destination.kind == SideKind::device) {
    send(chunk, true);
    return;
  }
  if (chunk.data && writes_here(chunk.transfer)) {
    destination.write(channel_.vtcm, space_, chunk.position,
                      {chunk.data.get(), static_cast<std::size_t>(chunk.bytes)});
  }
  if (const CoreSet others = chunk.transfer.cores & ~only_core(channel_.core_in_job())) {
    send_to_cores(chunk, others);
  }
}

void DmaPipeline::send_to_cores(Chunk& chunk, CoreSet receivers) {
  const LinkTarget& link = setup_.target.link;
  const int count = std::popcount(receivers);
  chunk.packet = std::make_shared<LinkPacket>(LinkPacket{
      .destination = chunk.transfer.destination,
      .position = chunk.position,
      .bytes = chunk.bytes,
      .data = std::move(chunk.data),
      .waiter = &channel_,
      .arrival_cycle = channel_.now() + link.latency_cycles + setup_.jitter.next_cycles(),
      .port_cycles =
          ceil_div(chunk.bytes, count > 1 ? link.multicast_bytes_per_cycle : link.bytes_per_cycle),
      .receivers_left = count});
  channel_.counted.send({&Usage::sent_bytes, chunk.bytes});
  const JobScope& job = channel_.job.read();
  for (int core = 0; core < job.cores; ++core) {
    if (has_core(receivers, core)) {
      channel_.links[job.first_core + core]->accept(chunk.packet);
    }
  }
}

bool DmaPipeline::writes_here(const Transfer& transfer) const {
  return transfer.cores == 0 || has_core(transfer.cores, channel_.core_in_job());
}

void DmaPipeline::send(Chunk& chunk, bool is_write) {
  const TransferSide& side = is_write ? chunk.transfer.destination : chunk.transfer.source;
  const IssuedCommand& command = chunk.entry->issued;
  const MemoryAccess access{.purpose = chunk.is_done_bit ? Purpose::descriptor : Purpose::data,
                            .queue = command.queue,
                            .sequence = command.sequence,
                            .offset = command.offset,
                            .address = side.address_at(chunk.position),
                            .bytes = chunk.bytes,
                            .is_write = is_write,
                            .link = chunk.transfer.link};
  const int priority = std::max<int>(chunk.transfer.priority, least_priority_);
  chunk.burst =
      channel_.memory.send_burst(access, space_.page_table, std::move(chunk.data), priority);
}

}  // namespace vnpu::hw
