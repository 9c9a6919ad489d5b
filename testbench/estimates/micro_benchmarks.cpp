#include "testbench/estimates/micro_benchmarks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "spec/commands/command.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/target/rates.hpp"

namespace vnpu::testbench {
namespace {

using compiler::CostCurve;
using compiler::CostSubject;
using compiler::CostTable;

constexpr auto kBenchmarkRunBytes =
    std::to_array<std::int64_t>({128, 512, 2048, 8192, 32768, kMiB});
constexpr auto kRoundTripBytes = std::to_array<std::int64_t>({128, 1024, 4096});

/// Enough to meet a dozen refreshes.
constexpr std::int64_t kBenchmarkBytes = 2 * kMiB;
constexpr std::int64_t kMostBenchmarkRuns = 1536;
constexpr std::int64_t kRoundTrips = 256;
constexpr std::int64_t kComputeRepeats = 16;

/// Past several rows of every bank, and no power of two.
constexpr std::int64_t kBenchmarkFarBytes = 167 * kKiB;
constexpr std::int64_t kSecondStreamOffset = (300 * kMiB) + (37 * kKiB);
constexpr std::int64_t kBenchmarkBufferBytes = 640 * kMiB;

std::string benchmark_program(const std::string& body) {
  return fmt::format(".memory spill_fill_buffer_size={}\nload.argument result=r1 index=1\n{}\nend",
                     kBenchmarkBufferBytes, body);
}

std::string benchmark_loop(const std::string& body, std::int64_t count, std::int64_t step_bytes) {
  return fmt::format(
      "again: {}\nscalar operation=add result=r1 a=r1 b={}\nscalar operation=add result=r2 a=r2 "
      "b=1\n"
      "branch condition=less a=r2 b={} distance=again",
      body, step_bytes, count);
}

/// Runs of device memory, at a pitch.
struct BenchmarkRuns {
  std::int64_t bytes = 0;
  std::int64_t pitch_bytes = 0;
  std::int64_t count = 0;

  /// Every row uses the same place in VTCM, so a run may be longer than VTCM is.
  [[nodiscard]] std::string transfer(bool is_write, std::int64_t offset = 0) const {
    const std::int64_t row_bytes = std::min(bytes, 32 * kKiB);
    return fmt::format(
        "dma.copy channel={0} {1}_space=vtcm {2}=r1+{3} bytes={4} rows={5} {2}_row_stride={4} "
        "planes={6} {2}_plane_stride={7}\n",
        offset == 0 ? 0 : 1, is_write ? "source" : "destination",
        is_write ? "destination" : "source", offset, row_bytes, bytes / row_bytes, count,
        pitch_bytes);
  }
};

/// Weights are packed in aligned blocks, of which a tile takes one in two. A cache holds a row of
/// each of eight heads in turn. Other tensors are cut into tiles at any line of 32 bytes.
BenchmarkRuns runs_of(const CostCurve& curve, std::int64_t bytes) {
  const bool is_weights = curve.subject == CostSubject::weights;
  const bool is_cache = curve.subject == CostSubject::kv_cache;
  const std::int64_t other_alignment = is_cache ? 256 : 32;
  const std::int64_t alignment = std::min(bytes, is_weights ? 4 * kKiB : other_alignment);
  const std::int64_t near_gap = std::min((is_cache ? 7 : 1) * bytes, compiler::kFarGapBytes / 2);
  const std::int64_t far_gap = ((kBenchmarkFarBytes / alignment) | 1) * alignment;
  const std::int64_t shift = is_weights || is_cache ? 0 : alignment;
  return {bytes, bytes + (curve.is_far ? far_gap : near_gap + shift),
          std::min(kBenchmarkBytes / bytes, kMostBenchmarkRuns)};
}

class BenchmarkList {
 public:
  explicit BenchmarkList(const Target& target) : plain_(target) {
    plain_.cores = 1;
    plain_.dma.channels = 2;
    plain_.vector.units = 1;
    plain_.vtcm.size_bytes = plain_.vtcm.usable_bytes = kMiB;
    plain_.ddr.size_bytes = 4 * kBenchmarkBufferBytes;
  }

  void add_streams(CostCurve curve) {
    for (const bool is_far : {false, true}) {
      curve.is_far = is_far;
      for (const std::int64_t bytes : kBenchmarkRunBytes) {
        const BenchmarkRuns runs = runs_of(curve, bytes);
        const bool is_mixed = curve.table == CostTable::mixed;
        add_traffic(curve, bytes, (is_mixed ? 2 : 1) * runs.count,
                    runs.transfer(curve.is_write) +
                        (is_mixed ? runs.transfer(true, kSecondStreamOffset) : ""));
      }
    }
  }

  void add_round_trips(bool is_write) {
    for (const std::int64_t bytes : kRoundTripBytes) {
      add_traffic({CostTable::round_trip, CostSubject::other, is_write, true}, bytes, kRoundTrips,
                  benchmark_loop(BenchmarkRuns{bytes, 0, 1}.transfer(is_write) + "  ordered=1",
                                 kRoundTrips, round_up(kBenchmarkFarBytes, 4 * kKiB)));
    }
  }

  void add_product(CostSubject subject, DataType type) {
    constexpr std::int64_t kSide = 256;
    const std::string product = fmt::format(
        "matrix.multiply input_type={0} weight_type={0} output_type={0} kernel_height=1 "
        "kernel_width=1 input_height=1 output_height=1 input_width={1} output_width={1} "
        "channels={1} columns={1} input_pixel_stride={2}",
        name_of(type), kSide, kSide * size_of(type));
    add_compute({CostTable::matrix, subject}, product,
                kSide * kSide * kSide / peak_macs_per_s(plain_, type));
  }

  void add_arithmetic(CostSubject subject, DataType type) {
    constexpr std::int64_t kVectors = 1024;
    constexpr std::int64_t kPrimitives = 16;
    std::string text = fmt::format(
        "vector.begin\nvector.stream stride=[{0},{1}]\n"
        "vector.step primitive=load type={2} d=1\n",
        size_of(type), kVectorBytes, name_of(type));
    for (std::int64_t step = 0; step < kPrimitives; ++step) {
      text += fmt::format("vector.step primitive={} type={} d=1 a=1 b=1\n",
                          step % 2 == 0 ? "multiply" : "add", name_of(type));
    }
    text +=
        fmt::format("vector.step primitive=store type={} b=1\nvector.run extent=[{},{},1,1,1,1]",
                    name_of(type), kVectorBytes / size_of(type), kVectors);
    const VectorTarget& unit = plain_.vector;
    add_compute({CostTable::vector, subject}, text,
                kVectors * kPrimitives / (static_cast<double>(unit.issue_slots) * unit.clock_hz));
  }

  /// The first of three cores writes to the VTCM of the second, or of both others.
  void add_send(CostSubject subject) {
    constexpr std::int64_t kSentBytes = 256 * kKiB;
    Target target = flooding(plain_.dma.burst_bytes);
    target.cores = 3;
    const std::string send =
        fmt::format("dma.send source_space=vtcm cores={} bytes={} rows=1 planes=1",
                    subject == CostSubject::multicast_write ? 0b110 : 0b010, kSentBytes);
    benchmarks.push_back(
        {{CostTable::link, subject},
         0,
         target,
         benchmark_program("load.core result=r3\nbranch condition=less a=0 b=r3 distance=done\n" +
                           benchmark_loop(send, kComputeRepeats, 0) + "\ndone:"),
         static_cast<double>(kComputeRepeats * kSentBytes) /
             static_cast<double>(
                 std::max(target.link.bytes_per_cycle, target.link.multicast_bytes_per_cycle))});
  }

  std::vector<MicroBenchmark> benchmarks;

 private:
  /// With a DMA engine that keeps the interconnect full of runs of this length. One that asked for
  /// still more would queue it ahead of the other channel's, and their traffic would not mix.
  [[nodiscard]] Target flooding(std::int64_t run_bytes) const {
    Target target = plain_;
    const std::int64_t chunk_bytes = std::min(run_bytes, target.dma.burst_bytes);
    target.dma.outstanding = std::clamp<std::int64_t>(
        2 * target.interconnect.buffer_bytes / chunk_bytes, 1, target.interconnect.outstanding);
    target.dma.bytes_per_cycle = 4 * kKiB;
    target.dma.row_cycles = 0;
    return target;
  }

  void add_traffic(const CostCurve& curve, std::int64_t bytes, std::int64_t runs,
                   const std::string& body) {
    const bool floods = curve.table == CostTable::ddr || curve.table == CostTable::mixed;
    const double peak_s = static_cast<double>(bytes * runs) / peak_ddr_bytes_per_s(plain_);
    benchmarks.push_back({curve, bytes, floods ? flooding(bytes) : plain_, benchmark_program(body),
                          peak_s * plain_.core.clock_hz});
  }

  void add_compute(const CostCurve& curve, const std::string& command, double peak_s) {
    benchmarks.push_back({curve, 0, plain_,
                          benchmark_program(benchmark_loop(command, kComputeRepeats, 0)),
                          kComputeRepeats * peak_s * plain_.core.clock_hz});
  }

  Target plain_;
};

}  // namespace

std::vector<MicroBenchmark> micro_benchmarks(const Target& target) {
  BenchmarkList list(target);
  for (const CostTable table : {CostTable::ddr, CostTable::channel}) {
    list.add_streams({table, CostSubject::weights});
    for (const CostSubject traffic : {CostSubject::kv_cache, CostSubject::other}) {
      list.add_streams({table, traffic, false});
      list.add_streams({table, traffic, true});
    }
  }
  list.add_streams({CostTable::mixed, CostSubject::other});
  list.add_round_trips(false);
  list.add_round_trips(true);
  list.add_send(CostSubject::single_write);
  list.add_send(CostSubject::multicast_write);
  list.add_product(CostSubject::integer, DataType::i8);
  list.add_product(CostSubject::floating, DataType::f16);
  list.add_arithmetic(CostSubject::integer, DataType::i32);
  list.add_arithmetic(CostSubject::floating, DataType::f16);
  return std::move(list.benchmarks);
}

std::string empty_benchmark() { return benchmark_program(""); }

}  // namespace vnpu::testbench
