#include "testbench/boot/boot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "hw_models/soc/bootable_soc.hpp"
#include "spec/support/error.hpp"
#include "spec/support/interruption.hpp"
#include "spec/support/quantity.hpp"
#include "testbench/boot/firmware_host.hpp"
#include "testbench/boot/gdb_stub.hpp"
#include "testbench/boot/semihosting.hpp"
#include "testbench/harness/simulation_context.hpp"
#include "testbench/probe/npu_probe.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

/// A bound on a loop of resets, for a run in which no checker names it sooner.
constexpr int64_t kMaxWatchdogResets = 10;

constexpr uint32_t kWfiBytes = 4;

class BootSession : public FirmwareView, private hw::Observer {
 public:
  BootSession(const ElfImage& elf, const Target& target, const BootOptions& options)
      : elf_(elf),
        target_(target),
        options_(options),
        host_(options.host != nullptr ? *options.host : no_host_),
        soc_("soc", target, options.npu, elf.entry, options.cpu),
        probe_("probe", soc_.npu, options.instruments, this) {
    prepare_memory();
    for (const ElfImage::Symbol& symbol : elf.symbols) {
      if (symbol.is_function) {
        soc_.cpu.hart().calls.add_function(symbol.address, symbol.bytes);
      }
    }
    soc_.cpu.add_observer(probe_);
    soc_.npu.add_observer(*this);
    for (hw::Observer* observer : options.observers) {
      soc_.npu.add_observer(*observer);
    }
    probe_.write_through_cpu = [this](uint64_t address, std::span<uint8_t> bytes) {
      return soc_.cpu.debug_transfer(address, bytes, true);
    };
    host_.begin();
    soc_.uart.on_character = [this](char character) { host_.print(character); };
    soc_.uart.input = &host_;
    soc_.exit_register.on_exit = [this](int32_t code) { exit_with(code); };
    soc_.cpu.hart().on_ebreak = [this] { return semihosting_->serve(); };
    soc_.cpu.on_start = [this] {
      semihosting_.emplace(soc_.cpu, host_, soc_.exit_register.on_exit);
      if (std::exchange(has_started_, true)) {
        count_watchdog_reset();
        load_firmware();
      }
    };
    soc_.cpu.on_progress = [this] { check_cpu_cycles(); };
    soc_.cpu.on_lock_up = [this](const hw::rv32::Trap& trap) { fail(explain_lock_up(trap)); };
  }

  BootResult run() {
    GdbStub* gdb = options_.gdb;
    if (gdb != nullptr) {
      gdb->take_control(soc_.cpu);
    }
    host_.on_wait = [this, gdb] {
      stop_if_interrupted();
      if (gdb != nullptr) {
        gdb->poll();
      }
    };
    simulate();
    if (interruption_requested() && result_.outcome == BootResult::Outcome::failed) {
      throw Interrupted(result_.failure);
    }
    if (gdb != nullptr && result_.outcome == BootResult::Outcome::exited) {
      gdb->report_exit(result_.exit_code);
    } else if (gdb != nullptr) {
      gdb->report_failure(result_.failure.empty() ? "the simulation was stopped" : result_.failure);
    }
    soc_.cpu.write_back();
    for (const MemoryRange& range : options_.dumps) {
      const std::span<const uint8_t> bytes = ddr("the dump", range);
      result_.dumps.emplace_back(bytes.begin(), bytes.end());
    }
    return std::move(result_);
  }

  [[nodiscard]] CpuState state() const override {
    const bool asleep = soc_.cpu.state() == hw::Cpu::State::sleeping;
    return {.pc = soc_.cpu.hart().pc - (asleep ? kWfiBytes : 0),
            .registers = soc_.cpu.hart().x,
            .timer_armed = soc_.timer.is_armed() || soc_.uart.awaits_input(),
            .trace = soc_.cpu.hart().calls.trace()};
  }

  [[nodiscard]] std::vector<uint32_t> callers(const CpuState& state) const override {
    const hw::rv32::CallStack::Callers& all = soc_.cpu.hart().calls.callers(state.trace);
    return {all.begin(), std::ranges::find(all, 0U)};
  }

  [[nodiscard]] std::optional<SymbolOffset> symbol_at(uint32_t address) const override {
    const ElfImage::Symbol* symbol = elf_.symbol_at(address);
    return symbol == nullptr ? std::nullopt
                             : std::optional(SymbolOffset{symbol->name, address - symbol->address});
  }

  [[nodiscard]] std::optional<uint32_t> address_of(const std::string& name) const override {
    const ElfImage::Symbol* symbol = elf_.find_symbol(name);
    return symbol == nullptr ? std::nullopt : std::optional(symbol->address);
  }

  [[nodiscard]] FirmwareLayout layout() const override {
    FirmwareLayout layout;
    for (const ElfImage::Symbol& symbol : elf_.symbols) {
      if (symbol.bytes != 0) {
        layout.objects.push_back({symbol.name, symbol.address, symbol.bytes, symbol.is_function});
      }
    }
    for (const ElfImage::Segment& segment : elf_.segments) {
      layout.loaded.push_back(
          {"a segment", segment.address, segment.bytes.size(), !segment.is_writable});
    }
    for (const MemoryLoad& load : options_.loads) {
      layout.loaded.push_back({load.name, load.address, load.bytes.size()});
    }
    return layout;
  }

  [[nodiscard]] bool has_reported_failure() const override { return result_.exit_code != 0; }
  [[nodiscard]] bool was_given_up() const override {
    return result_.outcome != BootResult::Outcome::exited;
  }

 private:
  std::span<uint8_t> ddr(const std::string& what, const MemoryRange& range) const {
    const std::span<uint8_t> bytes = soc_.memory.ddr.bytes(range.address, range.bytes);
    if (bytes.data() == nullptr) {
      throw InputError(
          fmt::format("{}, {} at {:#x}, is not within DDR, which is from {:#x} to {:#x}", what,
                      format_bytes(static_cast<int64_t>(range.bytes)), range.address, VNPU_DDR_BASE,
                      VNPU_DDR_BASE + target_.ddr.size_bytes - 1));
    }
    return bytes;
  }

  /// As a boot ROM would, at each reset. Clearing .bss is left to the firmware's start-up code.
  void load_firmware() {
    for (const ElfImage::Segment& segment : elf_.segments) {
      std::ranges::copy(segment.bytes, ddr("a segment of the firmware (see its linker script)",
                                           {segment.address, segment.memory_bytes})
                                           .begin());
    }
  }

  void prepare_memory() {
    load_firmware();
    for (const MemoryLoad& load : options_.loads) {
      ddr(load.name, {load.address, load.bytes.size()});
      std::ranges::copy(load.bytes,
                        soc_.memory.ddr.bytes_to_fill(load.address, load.bytes.size()).begin());
    }
    for (const MemoryRange& range : options_.dumps) {
      ddr("the dump", range);
    }
  }

  void simulate() {
    const OrderlyStop orderly_stop;
    const auto start = std::chrono::steady_clock::now();
    const sc_core::sc_time timeout(options_.timeout_s, sc_core::SC_SEC);
    sc_core::sc_start(timeout, sc_core::SC_EXIT_ON_STARVATION);
    if (probe_.finish(ended_) == Ending::stopped) {
      end(BootResult::Outcome::stopped);
    } else if (!sc_core::sc_pending_activity()) {
      fail("deadlock: nothing is left that could wake the CPU");
    } else if (sc_core::sc_time_to_pending_activity() >= timeout - sc_core::sc_time_stamp()) {
      fail(fmt::format("the firmware does not exit within {} of simulated time (--timeout)",
                       format_duration(options_.timeout_s)));
    }
    result_.instructions = static_cast<int64_t>(soc_.cpu.hart().executed());
    result_.simulated_s = sc_core::sc_time_stamp().to_seconds();
    result_.host_s =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  /// False if the run had ended already.
  bool end(BootResult::Outcome outcome) {
    if (std::exchange(ended_, true)) {
      return false;
    }
    result_.outcome = outcome;
    if (sc_core::sc_get_status() == sc_core::SC_RUNNING) {
      sc_core::sc_pause();
    }
    return true;
  }

  void exit_with(int32_t code) {
    if (end(BootResult::Outcome::exited)) {
      result_.exit_code = code;
    }
  }

  void fail(const std::string& cause) {
    if (!end(BootResult::Outcome::failed)) {
      return;
    }
    result_.failure = fmt::format("{}\n  at {:.3f} us the CPU {}{}", cause,
                                  sc_core::sc_time_stamp().to_seconds() * 1e6, cpu_phrase(),
                                  busy_engines_phrase(probe_, "  "));
  }

  [[nodiscard]] std::string cpu_phrase() const {
    const uint32_t pc = state().pc;
    switch (soc_.cpu.state()) {
      case hw::Cpu::State::sleeping:
        return "sleeps in the wfi at " + elf_.describe(pc);
      case hw::Cpu::State::spinning:
        return "spins in a jump to itself at " + elf_.describe(pc);
      default:
        return "is at " + elf_.describe(pc);
    }
  }

  [[nodiscard]] std::string explain_lock_up(const hw::rv32::Trap& trap) const {
    return fmt::format(
        "{} at {} with mtval {:#x}, and its handler cannot run ({}); point mtvec at a trap handler",
        name_of(trap.cause), elf_.describe(trap.pc), trap.value,
        name_of(soc_.cpu.hart().last_trap().cause));
  }

  void stop_if_interrupted() {
    if (interruption_requested()) {
      fail("the firmware had not exited");
    }
  }

  void check_cpu_cycles() {
    stop_if_interrupted();
    if (options_.gdb == nullptr && !soc_.uart.awaits_input() &&
        std::cmp_greater(soc_.cpu.awake_cycles(), options_.max_cpu_cycles)) {
      fail(fmt::format("the firmware does not exit within {} CPU cycles (--max-cpu-cycles)",
                       format_count(options_.max_cpu_cycles)));
    }
  }

  void count_npu_work() {
    stop_if_interrupted();
    if (++npu_work_ > options_.max_commands) {
      fail(
          fmt::format("the NPU is still at work after {} commands and memory transactions "
                      "(--max-commands)",
                      format_count(options_.max_commands)));
    }
  }

  void command_issued(const hw::IssuedCommand& /*command*/, int64_t /*cycle*/) override {
    count_npu_work();
  }
  void memory_accessed(const hw::MemoryAccess& /*access*/, int64_t /*cycle*/) override {
    count_npu_work();
  }

  /// Only the first core's watchdog resets the CPU.
  void count_watchdog_reset() {
    if (++watchdog_resets_ == kMaxWatchdogResets) {
      fail(fmt::format("the watchdog has reset the SoC {} times; disable it or kick it",
                       kMaxWatchdogResets));
    }
  }

  const ElfImage& elf_;
  const Target& target_;
  const BootOptions& options_;
  FirmwareHost no_host_{{}};
  FirmwareHost& host_;
  SimulationContext context_;
  hw::BootableSoc soc_;
  NpuProbe probe_;
  std::optional<Semihosting> semihosting_;
  BootResult result_;
  int64_t npu_work_ = 0;
  int64_t watchdog_resets_ = 0;
  bool has_started_ = false;
  bool ended_ = false;
};

}  // namespace

BootResult boot(const ElfImage& elf, const Target& target, const BootOptions& options) {
  return BootSession(elf, target, options).run();
}

}  // namespace vnpu::testbench
