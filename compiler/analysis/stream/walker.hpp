#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "spec/commands/command.hpp"
#include "spec/commands/vector_program.hpp"
#include "spec/program/program.hpp"
#include "spec/support/error.hpp"

// Walks a command stream: follows its control flow as the sequencer would, without memory and
// without time.

namespace vnpu::compiler {

/// The stand-in value that load.scalar gives, since a walk has no data. Timing mode uses the same
/// value.
inline constexpr std::int64_t kLoadedScalarStandIn = 0;

/// This many commands take about a second to walk.
inline constexpr std::int64_t kDefaultWalkLimit = 50'000'000;

/// A stream that the device would refuse or never finish. That is bad input if a user wrote the
/// stream, and a bug if the compiler did.
class IllegalStream : public InputError {
 public:
  using InputError::InputError;
};

/// One execution of a command. The references last only as long as the callback.
struct WalkedCommand {
  const Command& command;  // resolved: as<command::DmaCopy>(command) and so on give its values
  const VectorProgram& staged;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  std::int64_t layer = 0;       // from the program's notes; 0 if they name none
  bool data_dependent = false;  // a field or the staged program depends on load.scalar
  int core = 0;                 // of the job
};

struct WalkResult {
  enum class Ending : std::uint8_t { complete, fault, limit, abandoned };

  Ending ending = Ending::complete;
  std::string error;        // what stopped a walk that is not complete
  std::int64_t offset = 0;  // of the last command reached
  std::int64_t executed_commands = 0;
  bool data_dependent = false;  // some command depended on load.scalar

  /// Throws InputError unless the walk reached `end`; for a fault, it is an IllegalStream.
  void require_complete() const;
};

using CommandVisitor = std::function<void(const WalkedCommand&)>;
/// Returns whether the walk goes on.
using ContinuingVisitor = std::function<bool(const WalkedCommand&)>;

/// Calls `visit` for every command executed, including scalar and staging commands, in order of
/// issue and one core after another. Stops after the last `end`, at a command that would fault a
/// sequencer, or after `limit` commands.
WalkResult walk(const Program& program, const CommandVisitor& visit,
                std::int64_t limit = kDefaultWalkLimit);

/// As walk, but abandoned as soon as `visit` returns false.
WalkResult walk_while(const Program& program, const ContinuingVisitor& visit,
                      std::int64_t limit = kDefaultWalkLimit);

/// As walk_while, for one core of a job that a driver has submitted. load.argument gives
/// `arguments`, so addresses are the job's own.
WalkResult walk_job(const Program& program, int core, std::span<const std::uint64_t> arguments,
                    const ContinuingVisitor& visit, std::int64_t limit);

class StreamWalker;

/// The walk of one core, which can be resumed after it was abandoned.
class CoreWalk {
 public:
  CoreWalk(const Program& program, int core);
  CoreWalk(const CoreWalk&) = delete;
  CoreWalk& operator=(const CoreWalk&) = delete;
  ~CoreWalk();

  /// As walk_while. `limit` includes the commands of earlier calls.
  WalkResult resume(const ContinuingVisitor& visit, std::int64_t limit);

 private:
  std::unique_ptr<StreamWalker> walker_;
};

/// In a walk the job's buffers lie far apart, so that a device address identifies its buffer.
inline constexpr int kArgumentSpacingBits = 44;

constexpr std::int64_t argument_base(std::int64_t argument) {
  return (argument + 1) << kArgumentSpacingBits;
}

/// The argument whose base is nearest. It need not be one that the program has.
constexpr std::int64_t argument_of(std::int64_t device_address) {
  return (((device_address >> (kArgumentSpacingBits - 1)) + 1) >> 1) - 1;
}

/// The index of the argument that holds the job's length. Only a program with a cache has that
/// argument.
inline std::int64_t length_argument(const Program& program) {
  return kFirstTensorArgument + std::ssize(program.inputs) + std::ssize(program.outputs);
}

inline bool is_cache_argument(const Program& program, std::int64_t argument) {
  return argument < length_argument(program) &&
         argument >= length_argument(program) - program.cache.tensors;
}

inline std::int64_t argument_count(const Program& program) {
  return length_argument(program) + (program.cache.tensors > 0 ? 1 : 0);
}

}  // namespace vnpu::compiler
