#pragma once

#include <cstdint>
#include <string>

// The hardware numbers of one chip. Suggested values: sm8650 / sm8350 / edge16.
// Cycles are those of the block's own clock, or of the core clock where it has none.

namespace vnpu {

struct CoreTarget {
  double clock_hz = 0;           // 1.84 / 1.2 / 1 GHz
  double launch_overhead_s = 0;  // added to latency_us, not simulated. 120 / 150 / 20 us
  double launch_per_mib_s = 0;   // and for each MiB of the inputs and outputs
};

struct SequencerTarget {
  std::int64_t queue_depth = 0;   // commands that each engine queue holds. 64
  std::int64_t fetch_bytes = 0;   // one read of the command stream. 256
  std::int64_t buffer_bytes = 0;  // fetched stream kept for look-ahead and loops. 4 KiB
};

/// A weight-stationary array that holds `rows` x `columns` weights, and passes `depth`
/// activation rows over them each clock: rows x columns x depth MACs a clock.
struct MatrixTarget {
  double clock_hz = 0;                  // 979 MHz / 800 MHz / 1 GHz
  std::int64_t rows = 0;                // along the reduction. 32
  std::int64_t columns = 0;             // output channels. 32 / 32 / 64
  std::int64_t int8_depth = 0;          // 24 / 8 / 4
  std::int64_t int4_depth = 0;          // of 8-bit activations over 4-bit weights. 48 / 8 / 4
  std::int64_t int16_depth = 0;         // 12 / 4 / 2
  std::int64_t fp16_depth = 0;          // 6 / 2 / 1
  std::int64_t bf16_depth = 0;          // as fp16
  std::int64_t sparsity = 0;            // 1 takes 2:4 sparse weights, at twice the depth
  std::int64_t block_bytes = 0;         // activations move in whole blocks, of 32 channels
                                        // by as many positions as fit. 2 KiB / 2 KiB / 256
  std::int64_t accumulators = 0;        // 32 bits each. 32768
  std::int64_t weight_load_bytes = 0;   // a clock, hidden behind the previous tile. 512 / 256 / 256
  std::int64_t fill_cycles = 0;         // before a command's first product. 32
  std::int64_t drain_cycles = 0;        // after its last. 32
  std::int64_t converts_per_cycle = 0;  // accumulators converted a clock. 256 / 128 / 64
};

struct VectorTarget {
  std::int64_t units = 0;           // 4 / 4 / 4
  double clock_hz = 0;              // as the core
  std::int64_t issue_slots = 0;     // arithmetic primitives issued a clock. 2
  std::int64_t startup_cycles = 0;  // of each vector.run. 24
  std::int64_t divide_cycles = 0;   // issue slots that divide, remainder and sqrt take. 8
  double float16_slots = 0;         // that a primitive on 16-bit floats takes, for each vector
  double line_cycles = 0;           // core cycles in which a unit's port moves a VTCM line
};

struct VtcmTarget {
  std::int64_t size_bytes = 0;    // key vtcm.size. 8 / 4 / 2 MiB
  std::int64_t usable_bytes = 0;  // key vtcm.usable: a size or a percentage of vtcm.size,
                                  // rounded down to 2 KiB. 96.875% / 96.875% / 100%
  std::int64_t banks = 0;         // interleaved by line. 32 / 16 / 16
  std::int64_t line_bytes = 0;    // what a bank's port moves in a core cycle. 128
  std::int64_t page_bytes = 0;    // key vtcm.page: a tensor that fits a page lies in one. 256 KiB
};

struct DmaTarget {
  std::int64_t channels = 0;         // 4
  std::int64_t setup_cycles = 0;     // of each command or descriptor. 16
  std::int64_t row_cycles = 0;       // least time of each row of a strided transfer. 1
  std::int64_t bytes_per_cycle = 0;  // of one channel. 64
  std::int64_t burst_bytes = 0;      // longest transaction; none crosses a multiple of it. 4 KiB
  std::int64_t outstanding = 0;      // transactions of one channel in flight. 16
};

/// Joins the cores. Each has one port that takes in what the others send, a burst at a time.
struct LinkTarget {
  std::int64_t bytes_per_cycle = 0;            // of a write to one core. 128
  std::int64_t multicast_bytes_per_cycle = 0;  // of a write to several. 64
  std::int64_t latency_cycles = 0;             // each way, of data and of counters. 24
};

struct InterconnectTarget {
  double clock_hz = 0;              // 1 GHz
  std::int64_t width_bytes = 0;     // a clock, in each direction. 128 / 64 / 64
  std::int64_t latency_cycles = 0;  // each way. 40
  std::int64_t outstanding = 0;     // transactions between grant and response, of all initiators
  std::int64_t buffer_bytes = 0;    // and their bytes; a longer transaction travels alone
};

/// JEDEC's timing parameters. Those between bursts count bursts; the others are times, so they
/// keep their meaning at any data rate.
struct DdrTimingTarget {
  double cl_s = 0;                   // read command to data
  double cwl_s = 0;                  // write command to data
  double rcd_s = 0;                  // activate to read or write
  double rp_s = 0;                   // precharge to activate
  double ras_s = 0;                  // activate to precharge
  double rtp_s = 0;                  // read to precharge
  double wr_s = 0;                   // end of write data to precharge
  double rrd_short_s = 0;            // activate to activate, in another bank group
  double rrd_long_s = 0;             // and in the same one
  double wtr_short_s = 0;            // end of write data to read, in another bank group
  double wtr_long_s = 0;             // and in the same one
  double rtw_s = 0;                  // end of read data to start of write data
  double faw_s = 0;                  // holds at most four activates
  double rfc_s = 0;                  // a refresh of all banks
  double refi_s = 0;                 // between refreshes
  std::int64_t ccd_long_bursts = 0;  // burst to burst in one bank group; 1 across groups
};

/// Peak bandwidth is channels x width_bits / 8 x transfers_per_s.
struct DdrTarget {
  std::int64_t channels = 0;      // 4 / 4 / 1; any count from 1 up, not only powers of two
  std::int64_t width_bits = 0;    // 16 / 16 / 64
  double transfers_per_s = 0;     // 9600 / 6400 / 3200 MT/s
  std::int64_t size_bytes = 0;    // 8 GiB
  std::int64_t burst_length = 0;  // transfers; a burst moves burst_length x width_bits / 8 bytes
  std::int64_t bank_groups = 0;
  std::int64_t banks_per_group = 0;
  std::int64_t row_bytes = 0;
  std::int64_t channel_interleave_bytes = 0;  // that stay in one channel; at least a burst is used
  std::int64_t channel_hash = 0;  // 1 rotates the channels by a hash of the upper address bits
  std::int64_t group_interleave_bytes = 0;  // that stay in one bank group; from a burst to a row
  std::int64_t bank_hash = 0;     // 1 permutes the banks and their groups by a hash of the row
  std::int64_t queue_bursts = 0;  // of each channel's read queue, and of its write queue
  double background_load = 0;     // share of the peak that the rest of the SoC asks for
  DdrTimingTarget timing;
};

/// The RV32 control CPU, which executes an instruction a clock.
struct CpuTarget {
  double clock_hz = 0;
  std::int64_t access_cycles = 0;  // that a device access stalls it for, beyond the device's own
};

struct Target {
  std::string name;
  std::string description;
  std::int64_t cores = 1;  // each has its own sequencer, matrix and vector units, VTCM and DMA
  CoreTarget core;
  SequencerTarget sequencer;
  MatrixTarget matrix;
  VectorTarget vector;
  VtcmTarget vtcm;
  DmaTarget dma;
  LinkTarget link;
  InterconnectTarget interconnect;
  DdrTarget ddr;
  CpuTarget cpu;
};

}  // namespace vnpu
