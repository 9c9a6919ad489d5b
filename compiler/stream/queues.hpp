#pragma once

#include <optional>
#include <string>

#include "spec/commands/command.hpp"
#include "spec/program/program.hpp"

namespace vnpu::compiler {

struct QueueName {
  Engine engine = Engine::sequencer;
  std::int64_t unit = 0;

  /// "sequencer", "matrix", "vector 2", "dma 0".
  [[nodiscard]] std::string text() const;
};

/// The queue that a resolved command goes to: the sequencer's, for what it executes itself.
QueueName queue_of(const Command& command);

/// Numbers the queues of a machine from 0.
class Queues {
 public:
  static constexpr int kSequencer = 0;
  static constexpr int kMatrix = 1;
  static constexpr int kFirstVector = 2;

  explicit Queues(const Fingerprint& hardware);

  [[nodiscard]] int count() const { return first_dma() + dma_channels_; }
  [[nodiscard]] int first_dma() const { return kFirstVector + vector_units_; }
  [[nodiscard]] bool is_dma(int queue) const { return queue >= first_dma(); }

  /// Nothing if the machine has no such queue.
  [[nodiscard]] std::optional<int> find(const QueueName& name) const;
  [[nodiscard]] QueueName name(int queue) const;

 private:
  int vector_units_;
  int dma_channels_;
};

}  // namespace vnpu::compiler
