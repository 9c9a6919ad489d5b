// Records the CPU's accesses in the shadow memory, and passes those that can matter to the
// checkers. It runs for every load and store, so the common cases come first.

#include <algorithm>
#include <memory>
#include <utility>

#include "testbench/checkers/stack_checker.hpp"
#include "testbench/checkers/translation_checker.hpp"

namespace vnpu::testbench {
namespace {

/// A longer move of the stack pointer is not followed byte by byte.
constexpr std::uint32_t kLargestFrameBytes = 1 << 20;

class InstructionFollower final : public Checker, private hw::InstructionObserver {
 public:
  InstructionFollower(Checkers& owner, OwnershipChecker& ownership, CacheChecker& cache,
                      TranslationChecker& translation, StackChecker& stack)
      : Checker(owner),
        knowledge_(knowledge()),
        shadow_(driver().shadow),
        ownership_(ownership),
        cache_(cache),
        translation_(translation),
        stack_(stack) {}

  hw::InstructionObserver* observe_instructions(hw::CpuTraits traits) override {
    knowledge_.cpu = traits;
    return this;
  }

  void start() override {
    if (const FirmwareView* firmware = probe().firmware()) {
      FirmwareLayout layout = firmware->layout();
      for (const FirmwareLayout::Part& part : layout.loaded) {
        filled(part.address, part.bytes);
      }
      driver().map = FirmwareMap(std::move(layout));
    }
  }

 private:
  void loading(std::uint64_t address, std::uint32_t bytes, hw::CodeSite site) override {
    if (knowledge_.has_unknown_work() || cache_.has_marks()) {
      each_block<4>({address, address + bytes},
                    [&](std::uint64_t at, std::uint64_t count) { load_word(at, count, site); });
    }
  }

  void load_word(std::uint64_t address, std::uint64_t bytes, hw::CodeSite site) {
    const LineMask mask = line_mask(address, bytes);
    knowledge_.note_read(address / 4);
    if (knowledge_.has_unknown_work()) {
      ShadowPage& page = shadow_.page(address, true);
      ShadowLine& line = page.line_at(address);
      if (page.is_shared) {
        ownership_.cpu_reads({address, address + bytes}, line, site);
      }
      line.loaded |= mask;
      line.stamped_epoch = knowledge_.epoch();
      ShadowMemory::stamp(page.loads, address, bytes, knowledge_.epoch(), site,
                          AccessStamp::Kind::plain);
    }
    if (ShadowPage* page = shadow_.find(address)) {
      if (ShadowLine& line = page->line_at(address); ((line.stale | line.lost) & mask) != 0) {
        cache_.cpu_reads(address, mask, line, site);
      }
    }
  }

  void storing(const hw::CpuStore& store, hw::CodeSite site) override {
    const auto kind = store.is_silent ? AccessStamp::Kind::silent : AccessStamp::Kind::plain;
    each_block<4>({store.address, store.address + store.bytes},
                  [&](std::uint64_t at, std::uint64_t count) {
                    ShadowPage& page = stamp_store(at, count, site, kind);
                    if (page.is_shared && knowledge_.has_unknown_work()) {
                      translation_.cpu_writes(store, site);
                    }
                    knowledge_.note_write(at / 4);
                    ShadowLine& line = page.line_at(at);
                    const LineMask mask = line_mask(at, count);
                    line.written |= mask;
                    line.dirty |= mask;
                    line.stale &= ~mask;
                    line.lost &= ~mask;
                  });
  }

  [[gnu::always_inline]] ShadowPage& stamp_store(std::uint64_t address, std::uint64_t bytes,
                                                 hw::CodeSite site, AccessStamp::Kind kind) {
    ShadowPage& page = shadow_.page(address, knowledge_.has_unknown_work());
    if (page.is_shared && knowledge_.has_unknown_work()) {
      ownership_.cpu_writes({address, address + bytes}, {.site = site, .kind = kind});
    }
    page.line_at(address).stamped_epoch = knowledge_.epoch();
    ShadowMemory::stamp(page.stores, address, bytes, knowledge_.epoch(), site, kind);
    return page;
  }

  // A new frame holds garbage, and a freed one may be overwritten at any time.
  void stack_moved(std::uint32_t pointer, bool is_relative, hw::CodeSite site) override {
    const std::uint32_t old = stack_.move(pointer, is_relative, site);
    if (pointer < old && old - pointer <= kLargestFrameBytes) {
      each_block<hw::kCacheLineBytes>({pointer, old}, [&](std::uint64_t at, std::uint64_t count) {
        if (ShadowPage* page = shadow_.find(at)) {
          page->line_at(at).written &= ~line_mask(at, count);
        }
      });
    } else if (knowledge_.has_unknown_work() && pointer - old <= kLargestFrameBytes) {
      each_block<4>({old, pointer}, [&](std::uint64_t at, std::uint64_t count) {
        stamp_store(at, count, site, AccessStamp::Kind::frame_freed);
      });
    }
  }

  void barrier(hw::Barrier kind) override { knowledge_.barrier(kind); }

  void managing_cache(hw::CacheOperation operation, std::uint64_t address,
                      hw::CodeSite site) override {
    cache_.manage(operation, address, site);
  }

  void entered_handler() override { knowledge_.enter_handler(); }
  void left_handler(bool resumes) override { knowledge_.leave_handler(resumes); }

  // No later instruction can run ahead of an interrupt, so it acquires as a barrier does.
  void noticed_interrupt() override {
    if (!knowledge_.has_unknown_work()) {
      return;
    }
    for (int core = 0; core < cores(); ++core) {
      const std::uint32_t window = VNPU_CORE_WINDOW(core);
      knowledge_.learn_from_sources(
          core, peek(window + VNPU_INTERRUPT_STATE) & peek(window + VNPU_INTERRUPT_ENABLE));
    }
    knowledge_.barrier({.before = hw::Barrier::kDeviceRead});
  }

  void filled(std::uint64_t address, std::uint64_t bytes) override {
    shadow_.fill(AddressRange::of(address, bytes));
  }

  Knowledge& knowledge_;
  ShadowMemory& shadow_;
  OwnershipChecker& ownership_;
  CacheChecker& cache_;
  TranslationChecker& translation_;
  StackChecker& stack_;
};

}  // namespace

std::vector<std::unique_ptr<Checker>> make_memory_checkers(Checkers& owner) {
  auto cache = std::make_unique<CacheChecker>(owner);
  auto ownership = std::make_unique<OwnershipChecker>(owner, *cache);
  auto translation = std::make_unique<TranslationChecker>(owner, *ownership, *cache);
  auto stack = std::make_unique<StackChecker>(owner);
  std::vector<std::unique_ptr<Checker>> all;
  all.push_back(
      std::make_unique<InstructionFollower>(owner, *ownership, *cache, *translation, *stack));
  all.push_back(std::move(cache));
  all.push_back(std::move(ownership));
  all.push_back(std::move(translation));
  all.push_back(std::move(stack));
  return all;
}

}  // namespace vnpu::testbench
