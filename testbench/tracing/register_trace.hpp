#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "testbench/probe/probe.hpp"

// The text behind --register-trace and --register-filter.

namespace vnpu::testbench {

/// Which register accesses to show.
class RegisterFilter {
 public:
  /// Each term is `[!][read:|write:]PATTERN`, with a pattern of match_registers; a comma separates
  /// terms too. The last term that covers an access decides: it is shown, or with ! hidden. What
  /// no term covers is shown only if the first term has a !, or there is none. Throws InputError.
  explicit RegisterFilter(const std::vector<std::string>& terms = {});

  [[nodiscard]] bool shows(const hw::RegisterAccess& access) const;

 private:
  void apply(std::string_view term);

  bool shows_others_ = true;
  std::vector<std::array<bool, 2>> shown_;  // by place in register_table, then by is_write
};

/// A line for each register access, decoded to field names. Equal reads in a row become one line
/// and a count. Changes of the interrupt line and resets stand between them, unfiltered.
class RegisterTrace : public Instrument {
 public:
  explicit RegisterTrace(TextSink sink, RegisterFilter filter = RegisterFilter());

  void register_accessed(const hw::RegisterAccess& access, std::int64_t cycle) override;
  void interrupts_changed(const hw::InterruptLines& lines, std::int64_t cycle) override;
  void was_reset(hw::ResetCause cause, std::int64_t cycle) override;
  void finish(Ending ending) override;

 private:
  void write_line(const std::string& text);
  void end_repeats();

  TextSink sink_;
  RegisterFilter filter_;
  bool line_ = false;
  std::optional<hw::RegisterAccess> last_read_;
  std::int64_t repeats_ = 0;
  std::int64_t last_repeat_ps_ = 0;
};

}  // namespace vnpu::testbench
