#include "hw_models/npu/device.hpp"

#include <algorithm>

namespace vnpu::hw {
namespace {

/// Such a block also outlasts a reset of the core.
bool is_system_block(RegisterBlock block) {
  return block == RegisterBlock::id || block == RegisterBlock::system ||
         block == RegisterBlock::watchdog;
}

std::uint32_t writable_bits(const RegisterInfo& info) {
  return info.mask_of(FieldAccess::read_write) | info.mask_of(FieldAccess::write_one_to_clear) |
         info.mask_of(FieldAccess::trigger);
}

}  // namespace

std::uint32_t QueueRegisters::live_bits(const RegisterInfo& info) const {
  const auto found = std::ranges::find_if(
      executors_, [&](const Executor* other) { return other->id().index() == info.index[0]; });
  if (found == executors_.end()) {
    return 0;
  }
  const EngineStatus status = (*found)->status();
  const bool on_counter = status.activity == Activity::dependency;
  const bool names_one = on_counter || status.activity == Activity::queue_full;
  const Executor::Awaited awaited = names_one ? (*found)->awaited() : Executor::Awaited{};
  switch (info.id) {
    case Register::queue_status:
      return static_cast<std::uint32_t>(status.activity) << VNPU_QUEUE_STATUS_STATE_SHIFT |
             awaited.core << VNPU_QUEUE_STATUS_AWAITED_CORE_SHIFT |
             awaited.which << VNPU_QUEUE_STATUS_AWAITED_SHIFT |
             status.entries << VNPU_QUEUE_STATUS_ENTRIES_SHIFT;
    case Register::queue_position:
      return status.offset;
    case Register::queue_wanted:
      return awaited.value;
    default:
      return on_counter ? (*found)->awaited_counter_value() : 0;
  }
}

NpuDevice::NpuDevice(CoreContext& context, DeviceBus& memory, Workers& workers,
                     std::deque<NpuDevice>& cores)
    : context_(context),
      vtcm_(context),
      link_(context, vtcm_),
      iommu_(context, memory),
      interrupts_(context),
      performance_(context),
      matrix_(context, vtcm_, workers),
      sequencer_(context, iommu_, vtcm_),
      jobs_(context, iommu_, sequencer_, interrupts_),
      system_(context, iommu_,
              {.reset = [this](ResetCause cause) { reset_core(cause); },
               .set_clocks = [this](std::uint32_t status) { set_clocks(status); }}),
      executors_{&sequencer_},
      queue_registers_(executors_) {
  context.raise = [this, &cores](DeviceError error) {
    error.queue.core = context_.number;
    NpuDevice& owner = error.direct ? *this : cores[context_.job_cores.first];
    owner.interrupts_.latch(error);
    if (!error.direct) {
      owner.jobs_.stop_job(error);
    }
  };
  if (context.number > 0) {
    cores[context.number - 1].jobs_.set_next(jobs_);
  }
  // The ring comes before the engines, so that none of them steps after its job has failed.
  for (Block* block :
       std::initializer_list<Block*>{&system_, &interrupts_, &jobs_, &iommu_, &link_}) {
    context.scheduler.add(*block);
  }
  const auto add_engine = [&](QueuedEngine& engine) {
    context.scheduler.add(engine);
    sequencer_.connect(engine);
    executors_.push_back(&engine);
  };
  add_engine(matrix_);
  for (int unit = 0; unit < context.target.vector.units; ++unit) {
    add_engine(vectors_.emplace_back(context, unit, vtcm_, workers));
  }
  for (int channel = 0; channel < context.target.dma.channels; ++channel) {
    add_engine(channels_.emplace_back(context, channel, iommu_, vtcm_, interrupts_));
  }
  context.scheduler.add(sequencer_);
  peripherals_.resize(VNPU_REGISTER_WINDOW_BYTES / kRegisterBytes);
  for (const RegisterInfo& info : register_table()) {
    peripherals_[info.offset / kRegisterBytes] = find_peripheral(info);
  }
  system_.boot();
}

Peripheral* NpuDevice::find_peripheral(const RegisterInfo& info) {
  switch (info.block) {
    case RegisterBlock::interrupt:
    case RegisterBlock::error:
      return &interrupts_;
    case RegisterBlock::job:
      return &jobs_;
    case RegisterBlock::iommu:
      return &iommu_;
    case RegisterBlock::dma:
      return info.index[0] < std::ssize(channels_) ? &channels_[info.index[0]] : nullptr;
    case RegisterBlock::queue:
      return &queue_registers_;
    case RegisterBlock::perf:
    case RegisterBlock::engine:
      return &performance_;
    default:
      return &system_;
  }
}

void NpuDevice::reset_core(ResetCause cause) {
  RegisterValues& registers = context_.registers;
  const bool had_power =
      (registers[VNPU_SYSTEM_POWER_STATUS] & VNPU_SYSTEM_POWER_STATUS_CORE_MASK) != 0;
  if (cause != ResetCause::software && had_power) {
    std::ranges::fill(vtcm_.bytes(), 0);
  }
  for (const RegisterInfo& info : register_table()) {
    if (!is_system_block(info.block)) {
      registers[info.offset] = info.reset;
    }
  }
  jobs_.reset();
  for (DmaChannel& channel : channels_) {
    channel.reset();
  }
  iommu_.reset();
  performance_.clear();
  interrupts_.reset();
  context_.notify(&Observer::was_reset, cause);
}

void NpuDevice::set_clocks(std::uint32_t clock_status) {
  const auto runs = [&](std::uint32_t clock) {
    const std::uint32_t needed = clock | VNPU_SYSTEM_CLOCK_STATUS_CORE_MASK;
    return (clock_status & needed) == needed;
  };
  for (Block* block : std::initializer_list<Block*>{&jobs_, &iommu_, &link_, &sequencer_}) {
    block->set_clocked(runs(VNPU_SYSTEM_CLOCK_STATUS_CORE_MASK));
  }
  matrix_.set_clocked(runs(VNPU_SYSTEM_CLOCK_STATUS_MATRIX_MASK));
  for (VectorUnit& unit : vectors_) {
    unit.set_clocked(runs(VNPU_SYSTEM_CLOCK_STATUS_VECTOR_MASK));
  }
  for (DmaChannel& channel : channels_) {
    channel.set_clocked(runs(VNPU_SYSTEM_CLOCK_STATUS_DMA_MASK));
  }
}

std::vector<EngineStatus> NpuDevice::engines() const {
  const Usage usage = performance_.usage();
  std::vector<EngineStatus> statuses;
  for (const Executor* executor : executors_) {
    statuses.push_back(executor->status());
    statuses.back().cycles = usage.activity_cycles[executor->id().index()];
  }
  return statuses;
}

void NpuDevice::decode(RegisterAccess& access) const {
  access.info = find_register(access.offset / kRegisterBytes * kRegisterBytes);
  access.outcome = outcome_of(access);
  if (access.is_write) {
    return;
  }
  access.value = bits_if(access.outcome == AccessOutcome::unpowered, ~0U);
  if (access.outcome == AccessOutcome::ok) {
    const RegisterInfo& info = *access.info;
    access.value = context_.registers[info.offset] | peripheral_of(info)->live_bits(info);
  }
}

AccessOutcome NpuDevice::outcome_of(const RegisterAccess& access) const {
  if (access.info == nullptr || peripheral_of(*access.info) == nullptr) {
    return AccessOutcome::unmapped;
  }
  if (access.bytes != kRegisterBytes) {
    return AccessOutcome::bad_width;
  }
  const RegisterInfo& info = *access.info;
  if (access.offset != info.offset) {
    return AccessOutcome::misaligned;
  }
  if (!is_system_block(info.block) && info.block != RegisterBlock::interrupt) {
    if ((context_.registers[VNPU_SYSTEM_POWER_STATUS] & VNPU_SYSTEM_POWER_STATUS_CORE_MASK) == 0) {
      return AccessOutcome::unpowered;
    }
    if (!(info.block == RegisterBlock::dma ? channels_.front().clocked() : jobs_.clocked())) {
      return AccessOutcome::unclocked;
    }
  }
  return access.is_write ? write_outcome(info, access.value) : AccessOutcome::ok;
}

AccessOutcome NpuDevice::write_outcome(const RegisterInfo& info, std::uint32_t value) const {
  if (is_system_block(info.block) ? system_.is_held_in_reset() : system_.is_resetting()) {
    return AccessOutcome::in_reset;
  }
  const std::uint32_t writable = writable_bits(info);
  if (writable == 0) {
    return AccessOutcome::read_only;
  }
  if (peripheral_of(info)->is_locked(info)) {
    return AccessOutcome::busy;
  }
  // Read-only bits beside writable ones may be written back as they were read.
  const std::uint32_t defined = writable | info.mask_of(FieldAccess::read_only);
  return (value & ~defined) != 0 ? AccessOutcome::reserved : AccessOutcome::ok;
}

void NpuDevice::write(const RegisterAccess& access) {
  if (access.outcome != AccessOutcome::ok && access.outcome != AccessOutcome::reserved) {
    return;
  }
  const RegisterInfo& info = *access.info;
  const std::uint32_t settings = info.mask_of(FieldAccess::read_write);
  const std::uint32_t cleared = access.value & info.mask_of(FieldAccess::write_one_to_clear);
  std::uint32_t& stored = context_.registers[info.offset];
  stored = (stored & ~settings & ~cleared) | (access.value & settings);
  peripheral_of(info)->written(info, access.value & writable_bits(info));
}

}  // namespace vnpu::hw
