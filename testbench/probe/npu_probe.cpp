#include "testbench/probe/npu_probe.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "hw_models/common/payloads.hpp"

namespace vnpu::testbench {
namespace {

bool debug_read(tlm::tlm_fw_transport_if<>& target, std::uint64_t address, void* data,
                std::size_t bytes) {
  tlm::tlm_generic_payload payload;
  hw::set_access(payload, tlm::TLM_READ_COMMAND, address, data, bytes);
  return target.transport_dbg(payload) == bytes;
}

}  // namespace

NpuProbe::NpuProbe(const sc_core::sc_module_name& name, hw::NpuCore& npu,
                   sc_core::sc_export<Transport>& registers, sc_core::sc_port_b<Transport>& memory,
                   std::vector<Instrument*> instruments, const FirmwareView* firmware)
    : sc_module(name),
      npu_(npu),
      registers_(registers),
      memory_(memory),
      instruments_(std::move(instruments)),
      firmware_(firmware) {
  SC_METHOD(run_due_actions);
  sensitive << action_due_;
  dont_initialize();
  for (Instrument* instrument : instruments_) {
    instrument->attach(*this);
    if (const std::optional<int> core = instrument->watched_core(); !core) {
      npu.add_observer(*instrument);
    } else if (*core < npu.cores()) {
      npu.add_observer(*instrument, *core);
    }
    if (hw::FaultInjector* injector = instrument->fault_injector()) {
      npu.set_fault_injector(*injector);
    }
  }
}

void NpuProbe::start_of_simulation() {
  for (Instrument* instrument : instruments_) {
    instrument->start();
  }
}

Ending NpuProbe::finish(bool firmware_finished) {
  if (exception_) {
    std::rethrow_exception(exception_);
  }
  finished_ = true;
  Ending ending = Ending::finished;
  if (stopped_) {
    ending = Ending::stopped;
  } else if (!firmware_finished && !sc_core::sc_pending_activity()) {
    ending = Ending::starved;
  } else if (!firmware_finished || (firmware_ != nullptr && firmware_->was_given_up())) {
    ending = Ending::given_up;
  }
  for (Instrument* instrument : instruments_) {
    instrument->finish(ending);
  }
  if (stopped_) {
    return Ending::stopped;
  }
  return ending == Ending::given_up ? Ending::finished : ending;
}

std::int64_t NpuProbe::now_ps() const {
  const double tick_ps = sc_core::sc_get_time_resolution().to_seconds() * 1e12;
  const auto ticks = static_cast<std::int64_t>(sc_core::sc_time_stamp().value());
  return tick_ps < 0.5 ? ticks / std::llround(1 / tick_ps) : ticks * std::llround(tick_ps);
}

std::optional<std::uint32_t> NpuProbe::peek(std::uint32_t offset) const {
  std::uint32_t value = 0;
  return debug_read(*registers_.operator->(), offset, &value, sizeof value) ? std::optional(value)
                                                                            : std::nullopt;
}

bool NpuProbe::read_memory(std::uint64_t address, std::span<std::uint8_t> bytes) const {
  return debug_read(*memory_.operator->(), address, bytes.data(), bytes.size());
}

bool NpuProbe::write_memory(std::uint64_t address, std::span<const std::uint8_t> bytes) {
  std::vector<std::uint8_t> data(bytes.begin(), bytes.end());
  if (write_through_cpu) {
    return write_through_cpu(address, data);
  }
  tlm::tlm_generic_payload payload;
  hw::set_access(payload, tlm::TLM_WRITE_COMMAND, address, data.data(), data.size());
  if (instruction_observer_ != nullptr) {
    instruction_observer_->filled(address, data.size());
  }
  return memory_->transport_dbg(payload) == data.size();
}

bool NpuProbe::write_vtcm(int core, std::uint64_t address, std::span<const std::uint8_t> bytes) {
  const std::span<std::uint8_t> vtcm = npu_.vtcm(core);
  if (address > vtcm.size() || bytes.size() > vtcm.size() - address) {
    return false;
  }
  std::ranges::copy(bytes, vtcm.subspan(address).begin());
  return true;
}

void NpuProbe::write_register(std::uint32_t offset, std::uint32_t value) {
  tlm::tlm_generic_payload payload;
  hw::set_access(payload, tlm::TLM_WRITE_COMMAND, offset, &value, sizeof value);
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  registers_->b_transport(payload, delay);  // the NPU's registers never wait
}

void NpuProbe::call_after(std::int64_t delay_ps, std::function<void()> action) {
  if (finished_) {
    return;
  }
  const sc_core::sc_time delay(static_cast<double>(delay_ps), sc_core::SC_PS);
  actions_.emplace(sc_core::sc_time_stamp() + delay, std::move(action));
  action_due_.notify(delay);
}

void NpuProbe::run_due_actions() {
  if (stopped_) {
    return sc_core::sc_pause();
  }
  const sc_core::sc_time& now = sc_core::sc_time_stamp();
  // An action that these add for the same time waits for the next delta cycle.
  for (auto due = actions_.count(now); due > 0 && !stopped_; --due) {
    try {
      actions_.extract(actions_.begin()).mapped()();
    } catch (const std::exception&) {
      exception_ = std::current_exception();
      stop();
    }
  }
  if (!actions_.empty()) {
    action_due_.notify(actions_.begin()->first - now);
  }
}

void NpuProbe::stop() {
  stopped_ = true;
  if (sc_core::sc_get_status() == sc_core::SC_RUNNING) {
    sc_core::sc_pause();
  } else if (sc_core::sc_get_status() == sc_core::SC_START_OF_SIMULATION) {
    action_due_.notify(sc_core::SC_ZERO_TIME);  // it is too early to pause
  }
}

hw::InstructionObserver* NpuProbe::observe_instructions(hw::CpuTraits traits) {
  for (Instrument* instrument : instruments_) {
    if (hw::InstructionObserver* observer = instrument->observe_instructions(traits)) {
      return instruction_observer_ = observer;
    }
  }
  return nullptr;
}

void NpuProbe::cpu_slept(hw::WakeSources sources) {
  for (Instrument* instrument : instruments_) {
    instrument->cpu_slept(sources);
  }
}

void NpuProbe::cpu_woke() {
  for (Instrument* instrument : instruments_) {
    instrument->cpu_woke();
  }
}

void NpuProbe::cpu_interrupted() {
  for (Instrument* instrument : instruments_) {
    instrument->cpu_interrupted();
  }
}

}  // namespace vnpu::testbench
