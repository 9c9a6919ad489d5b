#include "hw_models/vector/strip_reuse.hpp"

#include <algorithm>
#include <limits>

namespace vnpu::hw {
namespace {

/// For each strip, the last step that needs it. Steps are counted through all sections.
std::vector<int> last_uses(const StripProgram& program) {
  std::vector<int> first_write(program.strips, std::numeric_limits<int>::max());
  std::vector<int> last_use(program.strips, 0);
  int time = 0;
  for (const StripSection& section : program.sections) {
    const int start = time;
    const int last = start + static_cast<int>(section.steps.size()) - 1;
    for (const StripStep& step : section.steps) {
      if (step.result != kNoStrip) {
        first_write[step.result] = std::min(first_write[step.result], time);
        last_use[step.result] = std::max(last_use[step.result], time);
      }
      for (const int input : step.inputs) {
        if (input != kNoStrip) {
          const bool is_read_again = section.is_sweep && first_write[input] < start;
          last_use[input] = std::max(last_use[input], is_read_again ? last : time);
        }
      }
      ++time;
    }
  }
  return last_use;
}

}  // namespace

void reuse_strips(StripProgram& program) {
  const std::vector<int> last_use = last_uses(program);
  std::vector<int> places(program.strips, kNoStrip);
  std::vector<int> busy_until;
  for (StripConstant& constant : program.constants) {
    constant.strip = places[constant.strip] = static_cast<int>(busy_until.size());
    busy_until.push_back(std::numeric_limits<int>::max());
  }
  int time = 0;
  for (StripSection& section : program.sections) {
    for (StripStep& step : section.steps) {
      if (step.result != kNoStrip && places[step.result] == kNoStrip) {
        const auto free = std::ranges::find_if(busy_until, [&](int end) { return end < time; });
        const auto place = static_cast<std::size_t>(free - busy_until.begin());
        busy_until.resize(std::max(busy_until.size(), place + 1));
        busy_until[place] = last_use[step.result];
        places[step.result] = static_cast<int>(place);
      }
      for (int* strip : {&step.result, &step.inputs[0], &step.inputs[1], &step.inputs[2]}) {
        *strip = *strip == kNoStrip ? kNoStrip : places[*strip];
      }
      ++time;
    }
  }
  program.strips = static_cast<int>(busy_until.size());
}

}  // namespace vnpu::hw
