#include "hw_models/dma/dma_channel.hpp"

namespace vnpu::hw {

DmaChannel::DmaChannel(const sc_core::sc_module_name& name, const BlockSetup& given, int channel)
    : DmaEngine(name, given, channel), pipeline_(*this, stored[VNPU_DMA_PRIORITY(channel)]) {
  parameters.add_section(given.target, "dma");
}

void DmaChannel::abandon_job() {
  if (is_direct()) {
    drop_entries(1);
  } else {
    drop_all_work();
  }
}

void DmaChannel::drop_all_work() {
  clear_progress();
  drop_entries();
  set_activity(Activity::idle);
}

void DmaChannel::clear_progress() {
  pipeline_.clear();
  fed_ = 0;
  front_ = {};
  error_.reset();
  halted_ = false;
}

void DmaChannel::step() {
  if (halted_) {
    return;
  }
  Activity held_by = Activity::idle;
  for (bool fed = true; fed && !error_ && !halted_;) {
    error_ = pipeline_.advance();
    if (error_) {
      break;
    }
    retire();
    const auto before = std::pair{fed_, pipeline_.size()};
    held_by = Activity::idle;
    while (held_by == Activity::idle && fed_ < (is_direct() ? 1 : entries().size())) {
      held_by = feed(entries()[fed_]);
      if (held_by == Activity::idle) {
        ++fed_;
        front_ = {};
      }
    }
    fed = before != std::pair{fed_, pipeline_.size()};
  }
  const bool front_counts = held_by == Activity::busy || pipeline_.empty();
  set_activity(front_counts ? held_by : pipeline_.activity());
  if (error_) {
    handle_error();
  }
}

Activity DmaChannel::feed(QueueEntry& entry) {
  const Opcode opcode = entry.issued.command.opcode;
  if (opcode == Opcode::signal) {
    start(entry);
    return Activity::idle;
  }
  if (opcode == Opcode::wait) {
    start(entry);
    if (!is_met(entry.issued)) {
      return Activity::dependency;
    }
    report_completion(entry.issued);
    return Activity::idle;
  }
  if (!entry.started) {
    pipeline_.set_space(space());
    if (opcode == Opcode::dma_chain) {
      fetch_descriptor(entry, as<command::DmaChain>(entry.issued.command).descriptor, 0);
    } else if (const TransferRequest request = request_of(entry.issued.command);
               request.copy.ordered != 0 && fed_ > 0) {
      return Activity::memory;
    } else {
      set_up(request);
    }
    if (!error_) {
      start(entry);
      halted_ = is_told_to_hang(entry);
    }
  }
  if (error_ || halted_) {
    return Activity::busy;
  }
  return opcode == Opcode::dma_chain ? feed_chain(entry) : feed_transfer(entry);
}

Activity DmaChannel::feed_chain(QueueEntry& entry) {
  if (front_.fetch) {
    if (!front_.fetch.arrived()) {
      return Activity::fetch;
    }
    accept_descriptor(entry);
  }
  if (error_) {
    return Activity::busy;
  }
  if (!front_.transfer) {
    const TransferRequest request = request_of(front_.descriptor);
    if (request.copy.ordered != 0 && !pipeline_.empty()) {
      return Activity::memory;
    }
    set_up(request);
  }
  if (const Activity held_by = error_ ? Activity::busy : feed_transfer(entry);
      held_by != Activity::idle) {
    return held_by;
  }
  if (pipeline_.full()) {
    return Activity::memory;
  }
  pipeline_.add_done_bit(entry, front_.descriptor_address, front_.descriptor.flags, front_.link);
  if (front_.descriptor.next == 0) {
    return Activity::idle;
  }
  fetch_descriptor(entry, front_.descriptor.next, front_.link + 1);
  return Activity::fetch;
}

Activity DmaChannel::feed_transfer(QueueEntry& entry) {
  if (!reached(front_.set_up_cycle)) {
    return Activity::busy;
  }
  while (front_.position < front_.transfer->bytes) {
    if (pipeline_.full()) {
      return Activity::memory;
    }
    front_.position += pipeline_.add_chunk(entry, *front_.transfer, front_.position);
  }
  return Activity::idle;
}

void DmaChannel::set_up(const TransferRequest& request) {
  error_ = check_transfer(request, space().vtcm_bytes);
  if (!error_) {
    front_.transfer = plan_transfer(request);
    front_.transfer->link = front_.link;
    log.debug("sets up a transfer of {} bytes from 0x{:x} to 0x{:x}", front_.transfer->bytes,
              request.copy.source, request.copy.destination);
    front_.set_up_cycle = now() + setup.target.dma.setup_cycles + setup.jitter.next_cycles();
  } else {
    error_->offset = entries()[fed_].issued.offset;
  }
}

void DmaChannel::fetch_descriptor(const QueueEntry& entry, std::uint64_t address,
                                  std::int64_t link) {
  front_ = {.link = link, .descriptor_address = address};
  error_ = check_descriptor_address(address);
  if (error_) {
    error_->offset = entry.issued.offset;
    return;
  }
  const MemoryAccess access{.purpose = Purpose::descriptor,
                            .queue = id(),
                            .sequence = entry.issued.sequence,
                            .offset = entry.issued.offset,
                            .address = address,
                            .bytes = sizeof(vnpu_descriptor),
                            .link = link};
  front_.fetch = memory.access_structure(access, space().page_table);
}

void DmaChannel::accept_descriptor(const QueueEntry& entry) {
  if (const DeviceRequest* failure = front_.fetch.failure()) {
    error_ = failure->error();
    return;
  }
  front_.fetch.copy_to(&front_.descriptor);
  front_.fetch = {};
  notify(&Observer::descriptor_fetched, entry.issued, front_.descriptor_address, front_.descriptor);
  error_ = check_descriptor(front_.descriptor, front_.descriptor_address);
  if (error_) {
    error_->offset = entry.issued.offset;
  }
}

void DmaChannel::retire() {
  while (fed_ > 0 && entries().front().chunks == 0) {
    --fed_;
    if (is_direct()) {
      end_direct_chain(false);
      continue;
    }
    const IssuedCommand& issued = entries().front().issued;
    if (issued.command.opcode == Opcode::signal) {
      raise_counter(issued);
    }
    if (issued.command.opcode != Opcode::wait) {
      report_completion(issued);
    }
    pop();
  }
}

void DmaChannel::handle_error() {
  error_->queue = id();
  error_->direct = is_direct();
  error.send(*error_);
  halted_ = true;
  if (is_direct()) {
    clear_progress();
    end_direct_chain(true);
    wake();
  }
}

void DmaChannel::end_direct_chain(bool failed) {
  pop();
  stored[VNPU_DMA_STATUS(id().unit)] = bits_if(failed, VNPU_DMA_STATUS_FAILED_MASK);
  interrupt.send(VNPU_INTERRUPT_STATE_DMA_DONE_MASK);
}

std::uint32_t DmaChannel::live_bits(const RegisterInfo& info) const {
  return info.id == Register::dma_status ? bits_if(!entries().empty(), VNPU_DMA_STATUS_BUSY_MASK)
                                         : DmaEngine::live_bits(info);
}

bool DmaChannel::is_locked(const RegisterInfo& info) const {
  return info.id != Register::dma_priority && !entries().empty();
}

void DmaChannel::written(const RegisterInfo& info, std::uint32_t value) {
  if (info.id != Register::dma_control || (value & VNPU_DMA_CONTROL_START_MASK) == 0) {
    return;
  }
  const int channel = id().unit;
  stored[VNPU_DMA_STATUS(channel)] = 0;
  direct_space_ = {.vtcm_bytes = setup.target.vtcm.usable_bytes,
                   .page_table = translation.read().active(translation.read().direct_table)};
  const auto first = static_cast<std::int64_t>(stored.pair(VNPU_DMA_DESCRIPTOR_LOW(channel)));
  log.debug("starts the chain at 0x{:x}", first);
  direct_chain_ = {.queue = id(), .command = make_command(command::DmaChain{channel, first})};
  push(direct_chain_);
}

void DmaChannel::trace_state(const Tracer& tracer) const {
  DmaEngine::trace_state(tracer);
  tracer.add("position", front_.position);
  tracer.add("descriptor_address", front_.descriptor_address);
  tracer.add("halted", halted_);
}

}  // namespace vnpu::hw
