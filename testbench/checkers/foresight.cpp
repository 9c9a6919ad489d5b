#include "testbench/checkers/foresight.hpp"

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/analysis/stream/walker.hpp"
#include "testbench/checkers/shadow_memory.hpp"
#include "testbench/checkers/transfers.hpp"
#include "testbench/probe/page_walk.hpp"

namespace vnpu::testbench {
namespace {

// These bound the work on a stream or a chain that is endless, or garbage.
constexpr std::int64_t kMostForeseenSteps = 1 << 19;
constexpr std::uint32_t kLongestForeseenStreamBytes = 64 << 20;

template <typename Value>
std::span<std::uint8_t> bytes_to_read_into(std::span<Value> values) {
  return {reinterpret_cast<std::uint8_t*>(values.data()), values.size_bytes()};
}

class Foresight {
 public:
  Foresight(const Probe& probe, const ForeseenVisitor& visit) : probe_(probe), visit_(visit) {}

  void follow_chain(const Work& chain) {
    table_ = chain.page_table;
    follow_descriptors(chain.descriptors.front());
  }

  void follow_job(const Work& work) {
    vnpu_job job{};
    if (!probe_.read_memory(work.entry_address, bytes_to_read_into(std::span(&job, 1))) ||
        job.argument_count > VNPU_MAX_ARGUMENTS ||
        job.command_bytes > kLongestForeseenStreamBytes) {
      return;
    }
    std::vector<std::uint64_t> arguments(job.argument_count);
    const std::span<std::uint8_t> argument_bytes = bytes_to_read_into(std::span(arguments));
    use(AddressRange::of(work.entry_address, sizeof job), {MemoryUse::ring_entry});
    use(AddressRange::of(work.reports.front(), sizeof(vnpu_completion)), {MemoryUse::record, true});
    use(AddressRange::of(job.arguments, argument_bytes.size()), {MemoryUse::arguments});
    table_ = work.may_translate ? job.page_table : 0;
    use(AddressRange::of(job.commands, job.command_bytes), {MemoryUse::commands});

    Program program;
    program.commands.resize(job.command_bytes);
    if ((job.flags & VNPU_JOB_FLAG_RESUME) != 0 ||
        (!arguments.empty() && !probe_.read_memory(job.arguments, argument_bytes)) ||
        !read_translated(probe_, table_, job.commands, program.commands)) {
      return;
    }
    for (int core = 0; core <= job.extra_cores && core < kMostCores; ++core) {
      compiler::walk_job(
          program, core, arguments, [&](const auto& walked) { return follow_command(walked); },
          kMostForeseenSteps);
    }
  }

 private:
  /// Returns whether what follows is certain to run.
  bool follow_command(const compiler::WalkedCommand& walked) {
    const Opcode opcode = walked.command.opcode;
    if (walked.data_dependent) {
      return opcode != Opcode::branch;
    }
    if (opcode == Opcode::dma_chain) {
      follow_descriptors(as<command::DmaChain>(walked.command).descriptor);
    } else if (opcode == Opcode::dma_copy || opcode == Opcode::dma_fill) {
      follow_transfer(footprint_or_none(walked.command, nullptr));
    }
    return !budget_.exhausted();
  }

  void follow_descriptors(std::uint64_t address) {
    for (vnpu_descriptor descriptor{};
         address != 0 && budget_.spend() &&
         read_translated(probe_, table_, address, bytes_to_read_into(std::span(&descriptor, 1)));
         address = descriptor.next) {
      use(AddressRange::of(address, sizeof descriptor), {MemoryUse::descriptor});
      follow_transfer(descriptor_footprint(descriptor));
    }
  }

  void follow_transfer(const Footprint& footprint) {
    for (const Access& access : footprint) {
      if (access.space == Space::device) {
        const ByteRange& bounds = access.region.bounds();
        const bool is_flag = access.is_write && bounds.end - bounds.begin <= kFlagBytes;
        each_run(access.region.view(), budget_, [&](ByteRange run) {
          use(AddressRange::of(run.begin, run.end - run.begin),
              {is_flag ? MemoryUse::flag : MemoryUse::data, access.is_write});
        });
      }
    }
  }

  void use(AddressRange range, Intent intent) {
    if (!budget_.spend(static_cast<std::int64_t>((range.end - range.begin) / VNPU_PAGE_BYTES))) {
      return;
    }
    each_block<VNPU_PAGE_BYTES>(range, [&](std::uint64_t address, std::uint64_t bytes) {
      if (table_ == 0) {
        return visit_(AddressRange::of(address, bytes), intent);
      }
      const PageWalk walk = walk_page_table(probe_, table_, address);
      for (const PageWalk::Step& step : walk.steps) {
        visit_(AddressRange::of(step.address, sizeof step.entry), {MemoryUse::page_table});
      }
      if (walk.physical) {
        visit_(AddressRange::of(*walk.physical, bytes), intent);
      }
    });
  }

  const Probe& probe_;
  const ForeseenVisitor& visit_;
  std::uint64_t table_ = 0;
  WorkBudget budget_{kMostForeseenSteps};
};

}  // namespace

void foresee_accesses(const Probe& probe, const Work& work, const ForeseenVisitor& visit) {
  Foresight foresight(probe, visit);
  work.channel ? foresight.follow_chain(work) : foresight.follow_job(work);
}

}  // namespace vnpu::testbench
