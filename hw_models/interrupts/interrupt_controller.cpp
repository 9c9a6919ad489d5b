#include "hw_models/interrupts/interrupt_controller.hpp"

#include <utility>

namespace vnpu::hw {

constexpr std::uint32_t kInterruptSources =
    VNPU_INTERRUPT_STATE_JOB_DONE_MASK | VNPU_INTERRUPT_STATE_ERROR_MASK |
    VNPU_INTERRUPT_STATE_DMA_DONE_MASK | VNPU_INTERRUPT_STATE_IOMMU_FAULT_MASK;

void InterruptController::fire(std::uint32_t sources) {
  const std::optional<std::int64_t> delay =
      context_.injector != nullptr ? context_.injector->interrupt_delay(sources) : 0;
  if (delay > 0) {
    late_.emplace(now() + *delay, sources);
    wake();
  } else if (delay) {
    force(sources);
  }
}

void InterruptController::force(std::uint32_t sources) {
  context_.registers[VNPU_INTERRUPT_STATE] |= sources & kInterruptSources;
  update_line();
}

void InterruptController::step() {
  while (!late_.empty() && reached(late_.begin()->first)) {
    force(late_.extract(late_.begin()).mapped());
  }
}

void InterruptController::latch(const DeviceError& error) {
  context_.notify(&Observer::error_raised, error);
  RegisterValues& registers = context_.registers;
  if ((registers[VNPU_ERROR_STATUS] & VNPU_ERROR_STATUS_VALID_MASK) == 0) {
    registers[VNPU_ERROR_STATUS] = VNPU_ERROR_STATUS_VALID_MASK;
    registers[VNPU_ERROR_CAUSE] = static_cast<std::uint32_t>(error.fault)
                                      << VNPU_ERROR_CAUSE_CODE_SHIFT |
                                  error.queue.index() << VNPU_ERROR_CAUSE_QUEUE_SHIFT |
                                  error.queue.core << VNPU_ERROR_CAUSE_CORE_SHIFT |
                                  bits_if(error.direct, VNPU_ERROR_CAUSE_DIRECT_MASK);
    registers.set_pair(VNPU_ERROR_ADDRESS_LOW, error.address);
    registers[VNPU_ERROR_POSITION] = static_cast<std::uint32_t>(error.offset);
    registers[VNPU_ERROR_JOB] = registers[VNPU_JOB_COMPLETED];
  }
  const bool in_iommu = error.fault == Fault::translation || error.fault == Fault::permission;
  if (in_iommu) {
    latch_iommu_fault(error);
  }
  fire(VNPU_INTERRUPT_STATE_ERROR_MASK | bits_if(in_iommu, VNPU_INTERRUPT_STATE_IOMMU_FAULT_MASK));
}

void InterruptController::latch_iommu_fault(const DeviceError& error) {
  std::uint32_t& status = context_.registers[VNPU_IOMMU_FAULT_STATUS];
  if ((status & VNPU_IOMMU_FAULT_STATUS_VALID_MASK) == 0) {
    status = VNPU_IOMMU_FAULT_STATUS_VALID_MASK |
             bits_if(error.is_write, VNPU_IOMMU_FAULT_STATUS_WRITE_MASK) |
             bits_if(error.fault == Fault::permission, VNPU_IOMMU_FAULT_STATUS_PERMISSION_MASK);
    context_.registers.set_pair(VNPU_IOMMU_FAULT_ADDRESS_LOW, error.address);
  }
}

void InterruptController::reset() {
  late_.clear();
  update_line();
}

void InterruptController::written(const RegisterInfo& info, std::uint32_t value) {
  if (info.id == Register::interrupt_test) {
    std::uint32_t& state = context_.registers[VNPU_INTERRUPT_STATE];
    state = (state | (value & kInterruptSources)) &
            ~(value >> VNPU_INTERRUPT_TEST_CLEAR_JOB_DONE_SHIFT);
  }
  update_line();
}

void InterruptController::update_line() {
  InterruptLines lines;
  for (const CoreContext* core : context_.device.cores) {
    const std::uint32_t state = core->registers[VNPU_INTERRUPT_STATE];
    const std::uint32_t enable = core->registers[VNPU_INTERRUPT_ENABLE];
    lines = {lines.state | state, lines.enable | enable, lines.line || (state & enable) != 0};
  }
  if (std::exchange(context_.device.interrupts, lines) != lines) {
    context_.notify(&Observer::interrupts_changed, lines);
  }
}

}  // namespace vnpu::hw
