#include "hw_models/vtcm/vtcm.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "spec/support/arithmetic.hpp"

namespace vnpu::hw {
namespace {

/// How many banks the lines of `traffic` visit before they repeat.
std::int64_t bank_period(const LineTraffic& traffic, std::int64_t banks) {
  return traffic.stride_lines == 1 ? banks : banks / std::gcd(banks, traffic.stride_lines);
}

/// Keeps rounding error from costing a whole cycle.
constexpr double kCycleTolerance = 1e-6;

}  // namespace

Vtcm::Vtcm(const CoreContext& context)
    : context_(context), storage_(context.target.vtcm.usable_bytes) {
  storage_.expect_dense(0, storage_.bytes().size());
}

std::span<std::uint8_t> Vtcm::bytes() const {
  for (Reader* reader : readers_) {
    reader->arithmetic.wait();
  }
  return storage_.bytes();
}

std::span<std::uint8_t> Vtcm::bytes_to_write(const AddressSpace& space, ByteRange written) const {
  written = {written.begin + space.vtcm_base, written.end + space.vtcm_base};
  for (Reader* reader : readers_) {
    if (std::ranges::any_of(reader->operands,
                            [&](const ByteRange& read) { return read.overlaps(written); })) {
      reader->arithmetic.wait();
    }
  }
  return storage_.bytes().subspan(space.vtcm_base, space.vtcm_bytes);
}

void Vtcm::Port::begin(std::int64_t cycles, std::span<const LineTraffic> traffic,
                       std::int64_t base) {
  traffic_.clear();
  loads_.clear();
  std::int64_t most_lines = 0;
  if (cycles > 0 && vtcm_.context_.mode != Mode::functional) {
    for (LineTraffic part : traffic) {
      part.address += base;
      traffic_.push_back(part);
      most_lines += ceil_div(part.lines, bank_period(part, vtcm_.context_.target.vtcm.banks));
    }
  }
  cycles_ = std::max<std::int64_t>(cycles, 1);
  cycles_left_ = static_cast<double>(cycles);
  load_bound_ = static_cast<double>(most_lines) / static_cast<double>(cycles_);
  slowdown_ = 1;
  end_ = unhindered_end_ = owner_.now() + cycles;
  vtcm_.advance();
  active_ = true;
  vtcm_.active_.push_back(this);
  vtcm_.share_banks();
}

Activity Vtcm::Port::poll() {
  if (!active_) {
    return Activity::idle;
  }
  if (!owner_.reached(unhindered_end_)) {
    return Activity::busy;
  }
  if (!owner_.reached(end_)) {
    return Activity::bank_conflict;
  }
  cancel();
  return Activity::idle;
}

void Vtcm::Port::cancel() {
  if (active_) {
    vtcm_.advance();
    active_ = false;
    std::erase(vtcm_.active_, this);
    vtcm_.share_banks();
  }
}

void Vtcm::Port::spread_over_banks() {
  const VtcmTarget& vtcm = vtcm_.context_.target.vtcm;
  loads_.assign(vtcm.banks, 0);
  for (const LineTraffic& part : traffic_) {
    const std::int64_t period = bank_period(part, vtcm.banks);
    const std::int64_t step = part.stride_lines - round_down(part.stride_lines, vtcm.banks);
    const std::int64_t rounds = part.lines / period;
    const std::int64_t rest = part.lines % period;
    std::int64_t bank = part.address / vtcm.line_bytes % vtcm.banks;
    for (std::int64_t i = 0; i < std::min(period, part.lines); ++i) {
      loads_[bank] += static_cast<double>(rounds + (i < rest ? 1 : 0));
      bank += step - (bank + step < vtcm.banks ? 0 : vtcm.banks);
    }
  }
  const double cycles = std::max(static_cast<double>(cycles_), std::ranges::max(loads_));
  own_slowdown_ = cycles / static_cast<double>(cycles_);
  for (double& load : loads_) {
    load /= cycles;
  }
}

void Vtcm::advance() {
  const std::int64_t now = context_.scheduler.now();
  for (Port* port : active_) {
    port->cycles_left_ -= static_cast<double>(now - shared_since_) / port->slowdown_;
  }
  shared_since_ = now;
}

/// If so, leaves what is asked of each bank in bank_loads_.
bool Vtcm::may_conflict() {
  double bound = 0;
  for (const Port* port : active_) {
    bound += port->load_bound_;
  }
  if (bound <= 1) {
    return false;
  }
  bank_loads_.assign(context_.target.vtcm.banks, 0);
  for (Port* port : active_) {
    if (port->loads_.empty()) {
      port->spread_over_banks();
    }
    std::ranges::transform(bank_loads_, port->loads_, bank_loads_.begin(), std::plus{});
  }
  return true;
}

void Vtcm::share_banks() {
  const bool conflicts = may_conflict();
  for (Port* port : active_) {
    double slowdown = 1;
    if (conflicts) {
      for (std::size_t bank = 0; bank < bank_loads_.size(); ++bank) {
        slowdown = std::max(slowdown, port->loads_[bank] > 0 ? bank_loads_[bank] : 0);
      }
      slowdown *= port->own_slowdown_;
    }
    if (slowdown != port->slowdown_) {
      port->slowdown_ = slowdown;
      const double left = std::max(0.0, port->cycles_left_) * slowdown;
      port->end_ = shared_since_ + static_cast<std::int64_t>(std::ceil(left - kCycleTolerance));
      port->owner_.wake_at(port->end_);
    }
  }
}

}  // namespace vnpu::hw
