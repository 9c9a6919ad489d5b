#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "hw_models/cpu/call_stack.hpp"
#include "hw_models/cpu/csr_file.hpp"
#include "hw_models/cpu/data_path.hpp"
#include "hw_models/cpu/instruction.hpp"
#include "hw_models/cpu/instruction_observer.hpp"

// The instruction-set simulator of the control CPU: one RISC-V hart (hardware thread).

namespace vnpu::hw::rv32 {

struct DataAccess {
  uint32_t address = 0;
  uint32_t bytes = 0;
  bool is_write = false;
};

/// What a hart reaches outside its window of direct memory.
class HartBus {
 public:
  virtual ~HartBus() = default;
  /// Little-endian, in the low bytes of `value`. False for a bus error.
  virtual bool transfer(const DataAccess& access, uint32_t& value) = 0;
  /// For the time CSR.
  virtual uint64_t timer_ticks() = 0;
};

/// An RV32IMAC interpreter with machine mode only. It knows nothing of time or of SystemC.
class Hart {
 public:
  enum class Stop : uint8_t {
    yielded,   // out of budget, or after something that may bear on interrupts
    trapped,   // an exception: see last_trap()
    sleeping,  // after a wfi
    spinning,  // in a jump to itself, which only an interrupt can end
  };

  std::array<uint32_t, 32> x{};
  uint32_t pc = 0;  // during a bus transfer, of the instruction that makes it
  CsrFile csr;
  CallStack calls;
  std::optional<DataPath> data_path;  // before the window, if there is a cache or a store buffer
  InstructionObserver* observer = nullptr;
  /// Returns true if it has served the ebreak, which then does not trap.
  std::function<bool()> on_ebreak = [] { return false; };

  explicit Hart(HartBus& bus);

  void reset(uint32_t start_pc);

  /// Memory from address `base` that is accessed without the bus. It may be empty.
  void set_window(uint32_t base, std::span<uint8_t> memory);

  /// Null unless the bytes are in the window.
  [[nodiscard]] uint8_t* direct(uint32_t address, uint32_t bytes) const {
    const uint64_t offset = address - window_base_;
    return offset + bytes <= window_.size() ? window_.data() + offset : nullptr;
  }

  /// Executes up to `budget` instructions. Takes no interrupt.
  Stop run(uint64_t budget);

  /// The most urgent of those that are pending and enabled.
  [[nodiscard]] std::optional<Cause> due_interrupt() const;
  void take_interrupt(Cause cause);

  /// Instructions begun since construction, those that trapped among them.
  [[nodiscard]] uint64_t executed() const { return executed_; }
  [[nodiscard]] const Trap& last_trap() const { return last_trap_; }

  /// The load or store that the instruction with these bits would make now.
  [[nodiscard]] std::optional<DataAccess> access_of(uint32_t bits) const;

 private:
  /// Looked up by address but checked by bits, so code may be rewritten by anyone at any time.
  struct Decoded {
    uint32_t bits = 0;
    Instruction instruction;
  };

  /// A part of the window that the PMP allows for some use, so that one comparison checks both.
  struct Reach {
    uint8_t* memory = nullptr;
    uint32_t base = 0;
    uint64_t bytes = 0;
  };

  /// Null unless the bytes are in the window and the PMP allows the access.
  uint8_t* reach(uint32_t address, uint32_t bytes, Pmp::Use use);
  uint8_t* move_reach(uint32_t address, uint32_t bytes, Pmp::Use use);
  [[nodiscard]] CodeSite site() const { return {pc, calls.trace()}; }
  /// Every load and store in the window passes through these. `memory` is at `address`.
  template <typename Value>
  Value read_window(uint8_t* memory, uint32_t address);
  template <typename Value>
  void write_window(uint8_t* memory, uint32_t address, Value value);
  /// Returns `target`.
  uint32_t link(const Instruction& jump, uint32_t target, uint32_t next);
  void follow_stack(const Instruction& instruction);
  void order_accesses(const Instruction& fence);
  void manage_cache(CacheOperation operation, uint32_t address);
  uint32_t enter_handler(const Trap& trap);
  uint32_t leave_handler();
  std::optional<uint32_t> fetch_in_halves();
  /// These return the next pc.
  uint32_t execute(const Instruction& instruction, uint32_t bits);
  template <typename Value>
  uint32_t load(uint8_t rd, uint32_t address, uint32_t next);
  template <typename Value>
  uint32_t store(uint32_t value, uint32_t address, uint32_t next);
  uint32_t atomic(const Instruction& instruction, uint32_t next);
  uint32_t branch(bool taken, uint32_t offset, uint32_t next);
  uint32_t access_csr(const Instruction& instruction, uint32_t bits);
  uint32_t raise(Cause cause, uint32_t value);
  uint32_t stop(Stop reason, uint32_t next);

  HartBus& bus_;
  std::span<uint8_t> window_;
  uint32_t window_base_ = 0;
  /// By Pmp::Use. Each run clears them, and a write to a CSR, such as the PMP's, ends the run.
  std::array<Reach, 3> reaches_{};
  uint64_t executed_ = 0;
  uint64_t limit_ = 0;  // of executed_, in this run
  Stop stop_ = Stop::yielded;
  Trap last_trap_;
  /// The address and the value of the last lr. A write that leaves the value as it was goes unseen.
  std::optional<std::pair<uint32_t, uint32_t>> reservation_;
  std::vector<Decoded> decoded_;
};

}  // namespace vnpu::hw::rv32
