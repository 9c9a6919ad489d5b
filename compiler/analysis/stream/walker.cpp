#include "compiler/analysis/stream/walker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <optional>
#include <span>
#include <vector>

#include "spec/commands/codec.hpp"
#include "spec/commands/scalar.hpp"
#include "spec/program/notes.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

/// A decoded command, kept without the unused fields that make a Command large.
struct CachedCommand {
  const CommandInfo* info = nullptr;
  std::size_t first_operand = 0;
  std::int64_t bytes = 0;
  std::int64_t layer = 0;
};

}  // namespace

class StreamWalker {
 public:
  using Arguments = std::optional<std::span<const std::uint64_t>>;

  StreamWalker(const Program& program, int core, Arguments arguments = {})
      : program_(program),
        core_(core),
        arguments_(arguments),
        cache_index_(program.commands.size() / kCommandAlignment + 1, kNeverSeen) {}

  WalkResult run(const ContinuingVisitor& visit, std::int64_t limit) {
    result_.ending = WalkResult::Ending::complete;
    while (result_.executed_commands < limit) {
      result_.offset = next_offset_;
      if (!step(visit) || command_.opcode == Opcode::end) {
        return result_;
      }
    }
    result_.ending = WalkResult::Ending::limit;
    result_.error = fmt::format("no `end` within {} commands", limit);
    return result_;
  }

 private:
  static constexpr std::int32_t kNeverSeen = -1;
  static constexpr std::int32_t kSeenOnce = -2;

  bool fail(std::string error) {
    result_.ending = WalkResult::Ending::fault;
    result_.error = std::move(error);
    return false;
  }

  bool step(const ContinuingVisitor& visit) {
    const CachedCommand* cached = fetch(result_.offset);
    if (cached == nullptr) {
      return false;
    }
    next_offset_ += cached->bytes;
    if (!execute()) {
      return false;
    }
    ++result_.executed_commands;
    result_.data_dependent = result_.data_dependent || uses_stand_in_;
    if (!visit({command_, staged_, result_.offset, cached->bytes, cached->layer, uses_stand_in_,
                core_})) {
      result_.ending = WalkResult::Ending::abandoned;
      return false;
    }
    return true;
  }

  /// Most commands run only once, so one is cached when it is met again.
  const CachedCommand* fetch(std::int64_t offset) {
    std::int32_t& index = cache_index_[offset / kCommandAlignment];
    if (index >= 0) {
      const CachedCommand& cached = cache_[index];
      return load_fields(*cached.info, operands_.data() + cached.first_operand) ? &cached : nullptr;
    }
    const Decoded decoded = decode(std::span(program_.commands).subspan(offset));
    if (!decoded.error.empty()) {
      fail(decoded.error);
      return nullptr;
    }
    const CommandInfo& info = info_of(decoded.command.opcode);
    const auto layer = static_cast<std::int64_t>(layer_index_at(program_.notes, offset));
    last_decoded_ = {&info, operands_.size(), decoded.bytes, layer};
    if (index == kSeenOnce) {
      index = static_cast<std::int32_t>(cache_.size());
      cache_.push_back(last_decoded_);
      const auto used = std::span(decoded.command.fields).first(info.fields.size());
      operands_.insert(operands_.end(), used.begin(), used.end());
    } else {
      index = kSeenOnce;
    }
    return load_fields(info, decoded.command.fields.data()) ? &last_decoded_ : nullptr;
  }

  bool load_fields(const CommandInfo& info, const Operand* operands) {
    command_.opcode = info.opcode;
    uses_stand_in_ = false;
    const std::size_t count = info.fields.size();
    for (std::size_t i = 0; i < count; ++i) {
      const auto [constant, added] = operands[i];
      command_.fields[i] = constant;
      if (added == 0) {
        continue;
      }
      uses_stand_in_ = uses_stand_in_ || from_data_[added];
      const auto sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(constant) +
                                                 static_cast<std::uint64_t>(registers_[added]));
      if (info.fields[i].storage != Storage::i64 && !fits(info.fields[i], sum)) {
        std::copy_n(operands, count, command_.fields.begin());
        return fail(resolve(command_, registers_));
      }
      command_.fields[i] = sum;
    }
    return true;
  }

  bool execute() {
    switch (command_.opcode) {
      case Opcode::scalar: {
        const auto scalar = as<command::Scalar>(command_);
        assign(scalar.result, evaluate(scalar.operation, scalar.a, scalar.b), uses_stand_in_);
        return true;
      }
      case Opcode::branch:
        return branch(as<command::Branch>(command_));
      case Opcode::load_argument:
        return load_argument(as<command::LoadArgument>(command_));
      case Opcode::load_core:
        assign(as<command::LoadCore>(command_).result, core_, false);
        return true;
      case Opcode::load_scalar:
        assign(as<command::LoadScalar>(command_).result, kLoadedScalarStandIn, true);
        return true;
      case Opcode::vector_begin:
        staged_from_data_ = false;
        [[fallthrough]];
      case Opcode::vector_step:
      case Opcode::vector_stream:
      case Opcode::vector_guard: {
        staged_from_data_ = staged_from_data_ || uses_stand_in_;
        std::string error = staged_.stage(command_);
        return error.empty() || fail(std::move(error));
      }
      case Opcode::vector_run:
        uses_stand_in_ = uses_stand_in_ || staged_from_data_;
        return true;
      default:
        return true;
    }
  }

  void assign(std::int64_t scalar_register, std::int64_t value, bool from_data) {
    if (scalar_register != 0) {
      registers_[scalar_register] = value;
      from_data_[scalar_register] = from_data;
    }
  }

  bool branch(const command::Branch& branch) {
    if (!holds(branch.condition, branch.a, branch.b)) {
      return true;
    }
    next_offset_ = result_.offset + branch.distance;
    if (next_offset_ < 0 || next_offset_ >= std::ssize(program_.commands) ||
        next_offset_ % kCommandAlignment != 0) {
      return fail(
          fmt::format("branch: offset {} is not a multiple of {} within the stream's {} bytes",
                      next_offset_, kCommandAlignment, program_.commands.size()));
    }
    return true;
  }

  bool load_argument(const command::LoadArgument& load) {
    const std::int64_t count = arguments_ ? std::ssize(*arguments_) : argument_count(program_);
    if (load.index >= count) {
      return fail(
          fmt::format("load.argument: there is no argument {}; the job has {}", load.index, count));
    }
    if (arguments_) {
      assign(load.result, static_cast<std::int64_t>((*arguments_)[load.index]), uses_stand_in_);
      return true;
    }
    const std::int64_t length =
        program_.assumed_length < 0 ? program_.cache.most_length : program_.assumed_length;
    const bool is_length = load.index == length_argument(program_);
    assign(load.result, is_length ? length : argument_base(load.index), uses_stand_in_);
    return true;
  }

  const Program& program_;
  int core_;
  Arguments arguments_;
  std::vector<std::int32_t> cache_index_;  // by offset / kCommandAlignment
  std::vector<CachedCommand> cache_;
  std::vector<Operand> operands_;
  CachedCommand last_decoded_;

  ScalarRegisters registers_{};
  std::bitset<kScalarRegisters> from_data_;
  VectorProgram staged_;
  bool staged_from_data_ = false;
  std::int64_t next_offset_ = 0;

  Command command_;
  bool uses_stand_in_ = false;
  WalkResult result_;
};

WalkResult walk_job(const Program& program, int core, std::span<const std::uint64_t> arguments,
                    const ContinuingVisitor& visit, std::int64_t limit) {
  return StreamWalker(program, core, arguments).run(visit, limit);
}

CoreWalk::CoreWalk(const Program& program, int core)
    : walker_(std::make_unique<StreamWalker>(program, core)) {}

CoreWalk::~CoreWalk() = default;

WalkResult CoreWalk::resume(const ContinuingVisitor& visit, std::int64_t limit) {
  return walker_->run(visit, limit);
}

void WalkResult::require_complete() const {
  if (ending == Ending::complete) {
    return;
  }
  const std::string message =
      fmt::format("the command stream cannot be followed past offset 0x{:x}: {}", offset, error);
  if (ending == Ending::fault) {
    throw IllegalStream(message);
  }
  throw InputError(message);
}

WalkResult walk(const Program& program, const CommandVisitor& visit, std::int64_t limit) {
  const auto visit_all = [&](const WalkedCommand& walked) {
    visit(walked);
    return true;
  };
  return walk_while(program, visit_all, limit);
}

WalkResult walk_while(const Program& program, const ContinuingVisitor& visit, std::int64_t limit) {
  WalkResult all = CoreWalk(program, 0).resume(visit, limit);
  for (int core = 1; core < program.fingerprint.cores && all.ending == WalkResult::Ending::complete;
       ++core) {
    WalkResult next = CoreWalk(program, core).resume(visit, limit - all.executed_commands);
    next.executed_commands += all.executed_commands;
    next.data_dependent |= all.data_dependent;
    all = std::move(next);
  }
  return all;
}

}  // namespace vnpu::compiler
