// One DDR channel as a SystemC module.
#pragma once

#include <array>
#include <cstdint>
#include <systemc>

#include "hw_models/common/module_log.hpp"
#include "hw_models/common/parameters.hpp"
#include "hw_models/ddr/dram_channel.hpp"
#include "hw_models/interconnect/picosecond_scale.hpp"
#include "hw_models/tlm/register_device.hpp"

namespace vnpu::hw {

/// Owns a channel's queues, banks and counters, and shows them in the registers of vnpu_ddr.rdl's
/// ddr_channel block, which `socket` has from offset 0. It needs no process: its controller works
/// out when each burst will end, and the Ddr above it wakes for the end of a whole request.
class DdrChannel : public RegisterDevice {
 public:
  DdrChannel(const sc_core::sc_module_name& name, const DdrTarget& target);

  [[nodiscard]] DramChannel& controller() { return controller_; }

  void trace(sc_core::sc_trace_file* file) const override;

 private:
  /// In the order of their registers.
  using Counters = std::array<uint64_t, 7>;

  void start_of_simulation() override { parameters_.check_unchanged(); }
  [[nodiscard]] std::optional<uint32_t> read(uint64_t offset) const override;
  void write(uint64_t offset, uint32_t value) override;
  [[nodiscard]] uint32_t status() const;
  [[nodiscard]] Counters counters_since_start() const;

  DdrTarget target_;
  ModuleLog log_{*this};
  Parameters parameters_;
  PicosecondScale scale_;
  DramChannel controller_;
  Counters at_clear_{};
  Counters snapshot_{};
};

}  // namespace vnpu::hw
