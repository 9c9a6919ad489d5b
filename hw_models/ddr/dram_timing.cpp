#include "hw_models/ddr/dram_timing.hpp"

#include <cmath>

namespace vnpu::hw {
namespace {

/// Rounds up, so that no rate exceeds its peak, but not for the noise of a decimal fraction.
int64_t seconds_to_ps(double seconds) { return std::llround(std::ceil((seconds * 1e12) - 1e-3)); }

}  // namespace

DramTiming::DramTiming(const DdrTarget& target)
    : burst(seconds_to_ps(static_cast<double>(target.burst_length) / target.transfers_per_s)),
      ccd_long(burst * target.timing.ccd_long_bursts),
      cl(seconds_to_ps(target.timing.cl_s)),
      cwl(seconds_to_ps(target.timing.cwl_s)),
      rcd(seconds_to_ps(target.timing.rcd_s)),
      rp(seconds_to_ps(target.timing.rp_s)),
      ras(seconds_to_ps(target.timing.ras_s)),
      rtp(seconds_to_ps(target.timing.rtp_s)),
      wr(seconds_to_ps(target.timing.wr_s)),
      rrd_short(seconds_to_ps(target.timing.rrd_short_s)),
      rrd_long(seconds_to_ps(target.timing.rrd_long_s)),
      wtr_short(seconds_to_ps(target.timing.wtr_short_s)),
      wtr_long(seconds_to_ps(target.timing.wtr_long_s)),
      rtw(seconds_to_ps(target.timing.rtw_s)),
      faw(seconds_to_ps(target.timing.faw_s)),
      rfc(seconds_to_ps(target.timing.rfc_s)),
      refi(seconds_to_ps(target.timing.refi_s)) {}

}  // namespace vnpu::hw
