#include "testbench/diagnosis/remedies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>

#include "spec/data_type.hpp"
#include "spec/support/quantity.hpp"
#include "spec/target/keys.hpp"
#include "spec/target/rates.hpp"

namespace vnpu::testbench {
namespace {

template <Cause... kCauses>
double gap_in(const Evidence& evidence, size_t layer) {
  return static_cast<double>((evidence.accounts[layer].gap[kCauses] + ...));
}

double total_over_layers(const Evidence& evidence, auto value_at) {
  double total = 0;
  for (size_t layer = 0; layer < evidence.layers.size(); ++layer) {
    total += value_at(layer);
  }
  return total;
}

double all_ddr_cycles(const Evidence& evidence) {
  return std::accumulate(evidence.ddr_cycles.begin(), evidence.ddr_cycles.end(), 0.0);
}

std::string bytes_moved(const Evidence& evidence, Traffic kind) {
  return format_bytes(std::llround(total_over_layers(
      evidence, [&](size_t layer) { return evidence.profiles[layer].bytes_of(kind); })));
}

const LayerInfo& worst_layer(const Evidence& evidence, const Bottleneck& finding) {
  return evidence.layers[finding.layers.front().layer];
}

double ddr_idle_cycles(const Evidence& evidence) {
  return total_over_layers(evidence,
                           [&](size_t layer) { return evidence.profiles[layer].spent.ddr_idle; });
}

/// `share` of the finding's cycles, but no run is shorter than its DDR traffic. That is taken to
/// need all the time that it had, unless it came to less than three quarters of DDR's rate.
void predict_gain(const Evidence& evidence, Bottleneck& finding, double share = 1) {
  constexpr double kSaturatedShare = 0.75;
  const double spare = std::max(ddr_idle_cycles(evidence),
                                evidence.cycles - (all_ddr_cycles(evidence) / kSaturatedShare));
  finding.gain_cycles = std::llround(std::min(share * static_cast<double>(finding.cycles), spare));
}

/// A change is suggested only if a target could have it.
bool is_possible_setting(const Evidence& evidence, std::string_view key, double value) {
  Target target = evidence.target;
  const std::vector<TargetKey> keys = keys_of(target);
  const auto known = std::ranges::find(keys, key, &TargetKey::name);
  return known != keys.end() && value <= known->highest;
}

/// The setting that doubles the key's `value`, if it is possible.
std::optional<std::string> doubled_setting(const Evidence& evidence, const char* key,
                                           std::int64_t value) {
  return is_possible_setting(evidence, key, 2 * static_cast<double>(value))
             ? std::optional(fmt::format("{}={}", key, 2 * value))
             : std::nullopt;
}

void suggest_doubling(const Evidence& evidence, Bottleneck& finding, const char* key,
                      std::int64_t value, double share = 0.5) {
  if (const std::optional<std::string> setting = doubled_setting(evidence, key, value)) {
    finding.change = Change{.set = {*setting}};
  }
  predict_gain(evidence, finding, share);
}

/// The next power of two that holds `least_bytes`, and at least twice what there is.
std::int64_t larger_vtcm_bytes(const Target& target, std::int64_t least_bytes) {
  return static_cast<std::int64_t>(std::bit_ceil(
      static_cast<std::uint64_t>(std::max(least_bytes, 2 * target.vtcm.usable_bytes))));
}

std::optional<Change> with_vtcm(const Evidence& evidence, std::int64_t bytes) {
  if (!is_possible_setting(evidence, "vtcm.size", static_cast<double>(bytes))) {
    return std::nullopt;
  }
  std::string size = format_bytes_exactly(bytes);
  std::erase(size, ' ');
  return Change{.set = {"vtcm.size=" + size, "vtcm.usable=100%"}};
}

/// If `layer` reads or writes images of the model's that have their channels first.
bool suggest_channel_last(const Evidence& evidence, size_t layer, bool prefers_outputs,
                          Bottleneck& finding) {
  const auto touches = [&](Traffic kind, const std::vector<TensorInfo>& tensors) {
    return evidence.profiles[layer].bytes_of(kind) > 0 &&
           std::ranges::any_of(tensors, is_channel_first, &TensorInfo::shape);
  };
  const bool inputs = touches(Traffic::inputs, evidence.program.inputs);
  const bool outputs =
      touches(Traffic::outputs, evidence.program.outputs) && (prefers_outputs || !inputs);
  if (!inputs && !outputs) {
    return false;
  }
  finding.change = Change{.channel_last_inputs = !outputs, .channel_last_outputs = outputs};
  finding.advice = fmt::format("a model with its {} in NHWC order, as the NPU keeps images",
                               outputs ? "outputs" : "inputs");
  // Only the layers at that end gain, and they still have to compute.
  double at_that_end = 0;
  for (const LayerShare& share : finding.layers) {
    const LayerProfile& profile = evidence.profiles[share.layer];
    if (profile.bytes_of(outputs ? Traffic::outputs : Traffic::inputs) > 0 ||
        share.layer == finding.layers.front().layer) {
      at_that_end += static_cast<double>(share.cycles);
    }
  }
  predict_gain(evidence, finding, at_that_end / static_cast<double>(finding.cycles));
  return true;
}

bool suggest_fp16(const Evidence& evidence, Bottleneck& finding, double share) {
  if (evidence.program.notes.precision != "fp32") {
    return false;
  }
  finding.advice = "16-bit floats, if the model's accuracy allows";
  finding.change = Change{.precision = "fp16"};
  predict_gain(evidence, finding, share);
  return true;
}

// Memory.

bool lacks_prefetch(const Program& program) {
  return std::ranges::any_of(program.notes.optimisations, [](const OptimisationInfo& each) {
    return each.name == "prefetch" && !each.enabled;
  });
}

/// Of spills and fills, which go away with those; or else of other transfers.
template <bool kOfSpills>
double short_runs_in(const Evidence& evidence, size_t layer) {
  const bool spills = is_spill(evidence.profiles[layer].short_runs.traffic);
  return spills == kOfSpills ? gap_in<Cause::short_runs>(evidence, layer) : 0;
}

double spilling_cycles(const Evidence& evidence, size_t layer) {
  return gap_in<Cause::spills, Cause::rereads>(evidence, layer) +
         short_runs_in<true>(evidence, layer);
}

void explain_spills(const Evidence& evidence, Bottleneck& finding) {
  const Program& program = evidence.program;
  const double reread = total_over_layers(
      evidence, [&](size_t layer) { return evidence.profiles[layer].reread_bytes(); });
  finding.cause = fmt::format(
      "{} of VTCM is too little: {} is spilled to DDR and {} filled back, and {} of weights and "
      "inputs is read again",
      format_bytes(program.fingerprint.vtcm_bytes), bytes_moved(evidence, Traffic::spills),
      bytes_moved(evidence, Traffic::fills), format_bytes(std::llround(reread)));
  if (const size_t worst = finding.layers.front().layer; short_runs_in<true>(evidence, worst) > 0) {
    finding.cause += fmt::format("; some spills move in runs of {} bytes",
                                 evidence.profiles[worst].short_runs.run_bytes);
  }
  finding.advice = "more VTCM, a smaller input or batch, or narrower types";
  const std::int64_t bytes =
      larger_vtcm_bytes(evidence.target, program.notes.spill_free_vtcm_bytes);
  finding.change = with_vtcm(evidence, bytes);
  const std::vector<double> prefetched = late_weights_of(
      evidence, lacks_prefetch(program) ? 0 : bytes - program.fingerprint.vtcm_bytes);
  finding.gain_cycles =
      finding.cycles + std::llround(std::accumulate(prefetched.begin(), prefetched.end(), 0.0));
}

void explain_late_weights(const Evidence& evidence, Bottleneck& finding) {
  finding.cause = fmt::format("layers wait for their weights, though DDR is idle for {} cycles",
                              format_count(std::llround(ddr_idle_cycles(evidence))));
  if (lacks_prefetch(evidence.program)) {
    finding.advice = "letting the compiler fetch weights during earlier layers";
    finding.change = Change{.enable = "prefetch"};
  } else {
    finding.advice = "more VTCM, which leaves room to fetch weights during earlier layers";
    finding.change = with_vtcm(evidence, larger_vtcm_bytes(evidence.target, 0));
  }
  predict_gain(evidence, finding);
}

/// The waits that are left once VTCM and prefetching have been blamed for theirs.
double waits_for_bandwidth(const Evidence& evidence, size_t layer) {
  const double waits = evidence.profiles[layer].spent.causes[Cause::waiting_for_data] -
                       gap_in<Cause::rereads>(evidence, layer) - evidence.late_weights[layer];
  return std::max(waits, 0.0);
}

/// A layer's transfers take half as long. What that frees goes to its own waits, and then to those
/// of later layers, unless DDR was idle anyway. `slowest_bytes_per_s` is the peak of the slowest
/// part of their path.
double gain_from_twice_the_bandwidth(const Evidence& evidence, double slowest_bytes_per_s) {
  const Target& target = evidence.target;
  const double slowdown = std::max(
      compiler::ddr_bytes_per_cycle(target) * target.core.clock_hz / slowest_bytes_per_s, 1.0);
  double gain = 0;
  double freed = 0;
  for (size_t layer = 0; layer < evidence.layers.size(); ++layer) {
    const SpentCycles& spent = evidence.profiles[layer].spent;
    freed += slowdown * evidence.ddr_cycles[layer] / 2;
    const double saved =
        std::min(freed, spent.causes[Cause::waiting_for_data] + spent.causes[Cause::spills]);
    gain += saved;
    freed = std::max(freed - saved - spent.ddr_idle, 0.0);
  }
  return gain;
}

void explain_bandwidth(const Evidence& evidence, Bottleneck& finding) {
  const Target& target = evidence.target;
  const double ddr = peak_ddr_bytes_per_s(target);
  const double bus =
      static_cast<double>(target.interconnect.width_bytes) * target.interconnect.clock_hz;
  const double dma =
      static_cast<double>(target.dma.bytes_per_cycle * evidence.program.fingerprint.cores) *
      target.core.clock_hz;
  const double slowest = std::min({ddr, bus, dma});
  const double bytes = all_ddr_cycles(evidence) * compiler::ddr_bytes_per_cycle(target);
  finding.cause = fmt::format(
      "{} moves through {} DDR channel{} at no more than {:.3g} GB/s{}, and compute waits for it",
      format_bytes(std::llround(bytes)), target.ddr.channels, target.ddr.channels == 1 ? "" : "s",
      slowest / 1e9,
      slowest == ddr   ? ""
      : slowest == bus ? ", the interconnect's limit"
                       : ", a DMA channel's limit");
  finding.advice = "more bandwidth, narrower weights, inputs and outputs, or a larger batch";
  finding.change.emplace();
  const auto double_if_slow = [&](double rate, const char* key, std::int64_t value) {
    if (rate >= 2 * slowest || !finding.change) {
      return;
    }
    if (const std::optional<std::string> setting = doubled_setting(evidence, key, value)) {
      finding.change->set.push_back(*setting);
    } else {
      finding.change.reset();
    }
  };
  double_if_slow(ddr, "ddr.channels", target.ddr.channels);
  double_if_slow(bus, "interconnect.width_bytes", target.interconnect.width_bytes);
  double_if_slow(dma, "dma.bytes_per_cycle", target.dma.bytes_per_cycle);
  finding.gain_cycles = std::llround(gain_from_twice_the_bandwidth(evidence, slowest));
}

void explain_short_runs(const Evidence& evidence, Bottleneck& finding) {
  const ShortRuns& runs = evidence.profiles[finding.layers.front().layer].short_runs;
  finding.cause = fmt::format("'{}' {} DDR in runs of {} byte{} ({}), where a burst has {}",
                              evidence.layers[runs.layer].name, runs.is_write ? "writes" : "reads",
                              runs.run_bytes, runs.run_bytes == 1 ? "" : "s",
                              kTrafficNames[static_cast<size_t>(runs.traffic)],
                              ddr_burst_bytes(evidence.target.ddr));
  const bool is_given = runs.traffic == Traffic::inputs || runs.traffic == Traffic::outputs;
  if (!is_given || !suggest_channel_last(evidence, runs.layer, runs.is_write, finding)) {
    finding.advice = "a layout in which what is read or written together is contiguous";
    predict_gain(evidence, finding);
  }
}

// The matrix unit.

void explain_padding(const Evidence& evidence, Bottleneck& finding) {
  const LayerInfo& layer = worst_layer(evidence, finding);
  const MatrixTarget& matrix = evidence.target.matrix;
  const LayerShare& worst = finding.layers.front();
  const auto useful = static_cast<double>(evidence.accounts[worst.layer].roofline.matrix_cycles);
  finding.cause = fmt::format("'{}' fills {:.0f}% of the {} x {} matrix array", layer.name,
                              100 * useful / (useful + static_cast<double>(worst.cycles)),
                              matrix.rows, matrix.columns);
  finding.advice = "more positions in each product: a larger batch, image or sequence";
  if (layer.macs == 0) {
    finding.cause = fmt::format("'{}' runs products whose MACs are not counted", layer.name);
  } else if (layer.input_channels % matrix.rows != 0 ||
             layer.output_channels % matrix.columns != 0) {
    const bool has_groups = layer.operator_type.ends_with(')');
    finding.cause += fmt::format(", with {} input and {} output channels{}", layer.input_channels,
                                 layer.output_channels, has_groups ? " in each group" : "");
    finding.advice =
        fmt::format("{} in multiples of {} inputs and {} outputs",
                    has_groups ? "ordinary convolutions, or groups with channels" : "channels",
                    matrix.rows, matrix.columns);
  }
  predict_gain(evidence, finding);
}

double useful_matrix_cycles(const Evidence& evidence, size_t layer) {
  const LayerAccount& account = evidence.accounts[layer];
  return static_cast<double>(std::min(account.roofline.matrix_cycles, account.cycles()));
}

/// The share of a finding that goes when the part that the products wait for takes half as long.
double share_above_the_products(const Evidence& evidence, const Bottleneck& finding) {
  double gain = 0;
  for (const auto& [layer, cycles] : finding.layers) {
    const double products =
        useful_matrix_cycles(evidence, layer) + gap_in<Cause::padding>(evidence, layer);
    gain += std::min(static_cast<double>(cycles), (static_cast<double>(cycles) + products) / 2);
  }
  return gain / static_cast<double>(finding.cycles);
}

void explain_weight_loads(const Evidence& evidence, Bottleneck& finding) {
  const std::int64_t rate = evidence.target.matrix.weight_load_bytes;
  finding.cause = fmt::format(
      "each weight is used so few times that loading the array, at {} bytes a clock, sets the pace",
      rate);
  finding.advice = "a larger batch, narrower weights, or a wider weight port";
  suggest_doubling(evidence, finding, "matrix.weight_load_bytes", rate,
                   share_above_the_products(evidence, finding));
}

void explain_conversion(const Evidence& evidence, Bottleneck& finding) {
  const MatrixTarget& unit = evidence.target.matrix;
  const std::int64_t size = size_of(worst_layer(evidence, finding).mac_type);
  const bool writing_limits = size > 1 && unit.wide_output_bytes > 0 &&
                              unit.wide_output_bytes < size * unit.converts_per_cycle;
  const std::int64_t rate = writing_limits ? unit.wide_output_bytes : unit.converts_per_cycle;
  finding.cause =
      fmt::format("the matrix unit waits while it converts its sums to outputs, at {}{} a clock",
                  rate, writing_limits ? " bytes" : "");
  finding.advice = "layers with longer sums and fewer outputs, or a faster converter";
  suggest_doubling(evidence, finding,
                   writing_limits ? "matrix.wide_output_bytes" : "matrix.converts_per_cycle", rate,
                   share_above_the_products(evidence, finding));
}

void explain_matrix_rate(const Evidence& evidence, Bottleneck& finding) {
  const Target& target = evidence.target;
  const LayerInfo& layer = worst_layer(evidence, finding);
  finding.cause =
      fmt::format("useful MACs at the matrix unit's peak, which for {} is {:.3g} TOPS a core",
                  vnpu::name_of(layer.mac_type),
                  to_tops(peak_macs_per_s(target, layer.mac_type, layer.weight_format)));
  finding.advice = size_of(layer.mac_type) > 1 ? "8-bit activations, or a faster matrix unit"
                                               : "fewer MACs, or a faster matrix unit";
  if (const double hertz = 2 * target.matrix.clock_hz;
      is_possible_setting(evidence, "matrix.clock", hertz)) {
    finding.change = Change{.set = {fmt::format("matrix.clock={:.0f}MHz", hertz / 1e6)}};
  }
  const double running = total_over_layers(evidence, [&](size_t index) {
    return useful_matrix_cycles(evidence, index) +
           gap_in<Cause::padding, Cause::weight_loads, Cause::conversion>(evidence, index);
  });
  predict_gain(evidence, finding, running / 2 / static_cast<double>(finding.cycles));
}

// The vector units.

double vector_arithmetic(const Evidence& evidence, size_t layer) {
  const LayerAccount& account = evidence.accounts[layer];
  const bool is_bound = account.roofline.bound_by() == compiler::Resource::vector;
  const double useful = is_bound ? static_cast<double>(account.roofline.cycles()) +
                                       gap_in<Cause::hidden>(evidence, layer)
                                 : 0;
  return useful + gap_in<Cause::vector_overhead>(evidence, layer);
}

void explain_vector_work(const Evidence& evidence, Bottleneck& finding) {
  const LayerInfo& layer = worst_layer(evidence, finding);
  finding.cause = fmt::format(
      "arithmetic on the {} vector units holds up the rest; '{}' ({}) has {} operations",
      evidence.target.vector.units, layer.name, layer.operator_type,
      format_count(layer.demand.vector_operations));
  if (!suggest_fp16(evidence, finding, 0.5)) {
    finding.advice = "cheaper activations and normalisations, or more vector units";
    suggest_doubling(evidence, finding, "vector.units", evidence.target.vector.units);
  }
}

void explain_vector_products(const Evidence& evidence, Bottleneck& finding) {
  const LayerInfo& layer = worst_layer(evidence, finding);
  finding.cause = fmt::format(
      "'{}' ({}, {}) runs its {} MACs on the vector units, not on the matrix unit", layer.name,
      layer.operator_type, vnpu::name_of(layer.mac_type), format_count(layer.macs));
  if (layer.mac_type != DataType::f32 || !suggest_fp16(evidence, finding, 1)) {
    finding.advice = "products that are wide enough for the matrix unit, or more vector units";
    suggest_doubling(evidence, finding, "vector.units", evidence.target.vector.units);
  }
}

void explain_layout(const Evidence& evidence, Bottleneck& finding) {
  const LayerInfo& layer = worst_layer(evidence, finding);
  finding.cause = fmt::format("'{}' copies or reorders data on the chip{}", layer.name,
                              layer.operands.empty() ? "" : ", for " + layer.operands.back());
  if (!suggest_channel_last(evidence, finding.layers.front().layer, true, finding)) {
    finding.advice = "fewer transposes, slices and concatenations that move the channels";
    predict_gain(evidence, finding);
  }
}

// The rest.

void explain_start_up(const Evidence& evidence, Bottleneck& finding) {
  const Target& target = evidence.target;
  const double commands = total_over_layers(evidence, [&](size_t layer) {
    return static_cast<double>(evidence.profiles[layer].compute_commands);
  });
  finding.cause = fmt::format(
      "{} commands in {} layers each start up: {:.0f} cycles on the matrix unit, {:.0f} on a "
      "vector unit",
      format_count(std::llround(commands)), evidence.layers.size(), matrix_start_up_cycles(target),
      static_cast<double>(target.vector.startup_cycles) * target.core.clock_hz /
          target.vector.clock_hz);
  finding.advice = "fewer and larger layers, or a larger batch";
  predict_gain(evidence, finding);
}

void explain_bank_conflicts(const Evidence& evidence, Bottleneck& finding) {
  const std::int64_t banks = evidence.target.vtcm.banks;
  finding.cause = fmt::format("engines wait for one another at VTCM's {} banks", banks);
  finding.advice = "more banks";
  suggest_doubling(evidence, finding, "vtcm.banks", banks, 1);
}

void explain_commands(const Evidence& evidence, Bottleneck& finding) {
  finding.cause = fmt::format(
      "engines wait while the job starts and ends, and its {} of commands are fetched "
      "and issued",
      format_bytes(std::ssize(evidence.program.commands)));
  finding.advice = "more work in each job and each layer, such as a larger batch";
  predict_gain(evidence, finding);
}

void explain_other_cores(const Evidence& evidence, Bottleneck& finding) {
  finding.cause = fmt::format(
      "the first of {} cores has more than its share, or waits for the others and their data",
      evidence.program.fingerprint.cores);
  finding.advice = "a job on each core, with --side-by-side, if throughput matters most";
  predict_gain(evidence, finding);
}

constexpr auto kFindingKinds = std::to_array<FindingKind>({
    {"spills", spilling_cycles, explain_spills},
    {"late_weights",
     [](const Evidence& evidence, size_t layer) { return evidence.late_weights[layer]; },
     explain_late_weights},
    {"bandwidth", waits_for_bandwidth, explain_bandwidth},
    {"short_runs", short_runs_in<false>, explain_short_runs},
    {"padding", gap_in<Cause::padding>, explain_padding},
    {"weight_loads", gap_in<Cause::weight_loads>, explain_weight_loads},
    {"conversion", gap_in<Cause::conversion>, explain_conversion},
    {"vector_work", vector_arithmetic, explain_vector_work},
    {"vector_products", gap_in<Cause::vector_products>, explain_vector_products},
    {"layout", gap_in<Cause::layout>, explain_layout},
    {"start_up", gap_in<Cause::start_up>, explain_start_up},
    {"bank_conflicts", gap_in<Cause::bank_conflicts>, explain_bank_conflicts},
    {"commands", gap_in<Cause::commands>, explain_commands},
    {"other_cores", gap_in<Cause::other_cores>, explain_other_cores},
    {"matrix_rate", useful_matrix_cycles, explain_matrix_rate},
});

}  // namespace

std::int64_t room_to_prefetch(const Program& program) {
  // Without prefetching, a quarter is assumed to hold the layers' own tensors.
  const std::int64_t vtcm_bytes = program.fingerprint.vtcm_bytes;
  return lacks_prefetch(program) ? vtcm_bytes - (vtcm_bytes / 4) : vtcm_bytes;
}

std::vector<double> late_weights_of(const Evidence& evidence, std::int64_t room_bytes) {
  const double most_ahead = static_cast<double>(room_bytes * evidence.program.fingerprint.cores) /
                            compiler::ddr_bytes_per_cycle(evidence.target);
  std::vector<double> late;
  double ahead = 0;
  for (size_t layer = 0; layer < evidence.profiles.size(); ++layer) {
    const SpentCycles& spent = evidence.profiles[layer].spent;
    const double waits = spent.waiting_for_weights - gap_in<Cause::rereads>(evidence, layer);
    late.push_back(std::clamp(waits, 0.0, ahead));
    ahead = std::min(ahead - late.back() + spent.ddr_idle, most_ahead);
  }
  return late;
}

std::span<const FindingKind> finding_kinds() { return kFindingKinds; }

}  // namespace vnpu::testbench
