// Writes to interrupt.state that can discard an event of which the firmware knows nothing.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <utility>

#include "hw_models/cpu/instruction.hpp"
#include "testbench/checkers/checker.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::uint32_t kJobDoneSource = VNPU_INTERRUPT_STATE_JOB_DONE_MASK;
constexpr std::uint32_t kDmaDoneSource = VNPU_INTERRUPT_STATE_DMA_DONE_MASK;

/// The most code between the load and the store of `state |= bits`.
constexpr std::uint32_t kLongestUpdateBytes = 24;

bool may_jump(hw::rv32::Opcode opcode) {
  using enum hw::rv32::Opcode;
  constexpr std::array kJumps{jal, jalr, beq, bne, blt, bge, bltu, bgeu};
  return std::ranges::find(kJumps, opcode) != kJumps.end();
}

/// Whether the code from the load at `first` to the store at `last` stores what it loaded, ORed
/// with something.
bool ors_into_register(const Probe& probe, std::uint32_t first, std::uint32_t last) {
  using hw::rv32::Opcode;
  std::uint32_t loaded = 0;  // masks of the CPU's registers
  std::uint32_t ored = 0;
  for (std::uint32_t pc = first; pc <= last && last - first <= kLongestUpdateBytes;) {
    std::uint32_t bits = 0;
    if (!probe.read_memory(pc, {reinterpret_cast<std::uint8_t*>(&bits), sizeof bits})) {
      break;
    }
    const hw::rv32::Instruction instruction = hw::rv32::decode(bits);
    const std::uint32_t result = 1U << instruction.rd;
    if (pc == last) {
      return instruction.opcode == Opcode::sw && (ored >> instruction.rs2 & 1) != 0;
    }
    if (may_jump(instruction.opcode)) {
      break;
    }
    const std::uint32_t operands =
        (1U << instruction.rs1) |
        (instruction.opcode == Opcode::bit_or ? 1U << instruction.rs2 : 0);
    const bool is_or = instruction.opcode == Opcode::ori || instruction.opcode == Opcode::bit_or;
    ored = is_or && (operands & (loaded | ored)) != 0 ? ored | result : ored & ~result;
    loaded = pc == first ? result : loaded & ~result;
    pc += hw::rv32::is_compressed(bits) ? 2 : 4;
  }
  return false;
}

/// Clearing a source is safe if the firmware saw it set, and has not looked for finished work
/// since it was set; or if it looks afterwards, before it sleeps.
class AcknowledgeChecker : public Checker {
 public:
  using Checker::Checker;

  void register_accessed(const hw::RegisterAccess& access, std::int64_t /*cycle*/) override {
    if (!took_effect(access)) {
      return;
    }
    const Register id = access.info->id;
    if (access.is_write) {
      if (const std::uint32_t cleared = sources_cleared_by(access); cleared != 0) {
        clear(cleared);
      }
      unread_ |= id == Register::interrupt_test ? access.value & peek(VNPU_INTERRUPT_ENABLE) : 0;
    } else if (id == Register::interrupt_state) {
      seen_ |= access.value;
      unread_ &= ~access.value;
      reader_ = knowledge().sees_loads() ? here() : Culprit{};
    } else if (id == Register::job_completed || id == Register::job_status) {
      look(kJobDoneSource);
    } else if (id == Register::dma_status) {
      look(kDmaDoneSource);
    } else if (access.info->block == RegisterBlock::error) {
      unread_ &= ~VNPU_INTERRUPT_STATE_ERROR_MASK;
    }
  }

  void error_raised(const hw::DeviceError& /*error*/, std::int64_t /*cycle*/) override {
    unread_ |= VNPU_INTERRUPT_STATE_ERROR_MASK;
  }

  void was_reset(hw::ResetCause /*cause*/, std::int64_t /*cycle*/) override {
    doubts_.clear();
    seen_ = 0;
  }

  void cpu_slept(hw::WakeSources sources) override {
    if (sources.external) {
      report_doubts();
    }
    const bool is_idle =
        std::ranges::all_of(knowledge().live(), [](const auto& work) { return work->has_ended(); });
    if (sources.external && together_ && is_idle) {
      suspect(Check::discarded_event, together_->mistake, together_->culprit);
      together_.reset();
    }
  }

 private:
  struct Doubt {
    Mistake mistake;
    Culprit culprit;
    Epoch epoch = 0;
  };

  void look(std::uint32_t source) {
    doubts_.erase(source);
    together_.reset();
    if (context_of_looks_ != knowledge().context()) {
      looked_early_ = 0;
    }
    context_of_looks_ = knowledge().context();
    looked_early_ |= peek(VNPU_INTERRUPT_STATE) & source;
  }

  /// The oldest work that raises the source, and whose end no part of the firmware knows.
  [[nodiscard]] const Work* awaited(std::uint32_t source) const {
    for (const std::shared_ptr<Work>& work : knowledge().live()) {
      if (work->core == core() && work->done_source() == source &&
          work->state != Work::State::abandoned && work->known_in_handlers != Work::kAllParts) {
        return work.get();
      }
    }
    return nullptr;
  }

  [[nodiscard]] Mistake mistake_of(std::uint32_t sources, std::string problem,
                                   const char* fix) const {
    return {fmt::format("interrupt.state ({})", source_names(sources)), std::move(problem), fix,
            probe().now_ps()};
  }

  void clear(std::uint32_t sources) {
    const Culprit culprit = here("cleared the sources");
    const std::uint32_t state = peek(VNPU_INTERRUPT_STATE);
    // Only a CPU that shows its instructions is known to be RISC-V.
    if (knowledge().sees_loads() && reader_.cpu &&
        ors_into_register(probe(), reader_.cpu->pc, culprit.cpu->pc)) {
      report(
          Check::discarded_event,
          mistake_of(
              sources,
              fmt::format("a read-modify-write of interrupt.state clears every source that "
                          "is pending ({}), not only the one that it ORs in",
                          source_names(sources)),
              "a 1 clears: write just the bits that the firmware has handled, with = and not |="),
          culprit);
    } else if (std::popcount(sources & state & (kJobDoneSource | kDmaDoneSource)) > 1) {
      together_ = {
          mistake_of(sources & state,
                     "one write clears job_done and dma_done, and the firmware later waits "
                     "on an idle device: it may have handled only one of them",
                     "handle every source that the write clears"),
          culprit};
    }
    if (const std::uint32_t lost = sources & state & unread_; lost != 0) {
      suspect(Check::discarded_event,
              mistake_of(lost,
                         fmt::format("the write clears {}, which the firmware had not read as set",
                                     source_names(lost)),
                         "write back only the bits that were read"),
              culprit);
    }
    unread_ &= ~sources;
    // A handler that has one possible cause need not read which it was.
    const std::uint32_t causes = peek(VNPU_INTERRUPT_ENABLE) & (kJobDoneSource | kDmaDoneSource);
    seen_ |= knowledge().is_in_handler() && std::has_single_bit(causes) ? causes & state : 0;
    looked_early_ = context_of_looks_ == knowledge().context() ? looked_early_ : 0;
    for (const std::uint32_t source : {kJobDoneSource, kDmaDoneSource}) {
      if (const Work* work = awaited(source); work != nullptr && (sources & source) != 0) {
        doubt(source, *work, (state & source) != 0, culprit);
      }
    }
    seen_ &= ~sources;
    looked_early_ &= ~sources;
  }

  void doubt(std::uint32_t source, const Work& work, bool is_set, const Culprit& culprit) {
    const bool is_unseen = (seen_ & source) == 0;
    if (!is_unseen && (looked_early_ & source) == 0) {
      return;
    }
    const std::string name = source_names(source);
    const Mistake mistake =
        is_unseen
            ? mistake_of(
                  source,
                  fmt::format("the write clears {}, which the firmware had not read as set: "
                              "it {} the end of {}",
                              name, is_set ? "discards" : "could have discarded", work.name()),
                  "write back only the bits that were read; or after the write, and before "
                  "sleeping, look for finished work")
            : mistake_of(
                  source,
                  fmt::format("the firmware looks for finished work and then clears {}: if {} "
                              "ends in between, its interrupt is lost",
                              name, work.name()),
                  "clear the source first, and then look for finished work");
    doubts_[source] = {mistake, culprit, knowledge().advance()};
    if (is_set && work.has_ended()) {
      suspect(Check::discarded_event, mistake, culprit);
    }
  }

  void report_doubts() {
    for (const auto& [source, pending] : std::exchange(doubts_, {})) {
      const Work* work = awaited(source);
      if (work == nullptr || (peek(VNPU_INTERRUPT_ENABLE) & source) == 0 ||
          has_polled(*work, pending.epoch)) {
        continue;
      }
      if (knowledge().sees_loads()) {
        report(Check::discarded_event, pending.mistake, pending.culprit);
        together_.reset();
      } else {
        suspect(Check::discarded_event, pending.mistake, pending.culprit);
      }
    }
  }

  [[nodiscard]] bool has_polled(const Work& work, Epoch since) const {
    return std::ranges::any_of(work.reports, [&](std::uint64_t address) {
      return driver()
          .shadow.last_load(AddressRange::of(address, sizeof(vnpu_completion)), since)
          .has_value();
    });
  }

  std::uint32_t seen_ = 0;          // read as set since they were last cleared
  std::uint32_t unread_ = 0;        // set by an error or by interrupt.test, and not read since
  std::uint32_t looked_early_ = 0;  // whose work was looked at while they were set
  std::int64_t context_of_looks_ = 0;
  Culprit reader_;
  std::map<std::uint32_t, Doubt> doubts_;  // by source
  std::optional<Doubt> together_;
};

}  // namespace

std::unique_ptr<Checker> make_acknowledge_checker(Checkers& owner, int core) {
  return std::make_unique<AcknowledgeChecker>(owner, core);
}

}  // namespace vnpu::testbench
