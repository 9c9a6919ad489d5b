#include "testbench/visual/plot_data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "spec/target/rates.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::int64_t kMostPageSlices = 30'000;
constexpr std::int64_t kMostPageVtcmRuns = 200'000;

std::string track_name(const Track& track, bool several_cores) {
  if (!track.queue) {
    return "layers";
  }
  return (several_cores && track.queue->core == 0 ? "core 0 " : "") + track.queue->name();
}

Json track_json(const Track& track, bool several_cores) {
  Json slices = Json::array();
  for (const Slice& slice : track.slices) {
    slices.push_back({slice.begin, slice.end, slice.work_cycles, slice.wait_cycles, slice.layer,
                      slice.name, slice.offset, slice.parts, slice.released_by});
  }
  return {{"name", track_name(track, several_cores)},
          {"engine", track.queue ? vnpu::name_of(track.queue->engine) : "layers"},
          {"slices", std::move(slices)}};
}

/// Columns, contents and layer of each run of equal cells, in one list.
std::vector<std::int64_t> runs_of(std::span<const Occupant> cells) {
  std::vector<std::int64_t> runs;
  for (auto first = cells.begin(); first != cells.end();) {
    const auto last =
        std::find_if(first, cells.end(), [&](const Occupant& cell) { return cell != *first; });
    runs.insert(runs.end(),
                {last - first, static_cast<std::int64_t>(first->contents), first->layer});
    first = last;
  }
  return runs;
}

Json vtcm_json(VtcmMap& map, std::int64_t most_runs) {
  for (;; map.widen_columns()) {
    Json rows = Json::array();
    std::int64_t runs = 0;
    for (std::int64_t row = 0; row < VtcmMap::kRows; ++row) {
      runs += std::ssize(rows.emplace_back(runs_of(map.row(row)))) / 3;
    }
    if (runs <= most_runs) {
      return {{"row_bytes", map.row_bytes()},
              {"column_cycles", map.column_cycles()},
              {"rows", std::move(rows)}};
    }
  }
}

/// "i8", or "f16 x nibbles"; null without MACs.
Json arithmetic_of(const LayerInfo& layer) {
  if (layer.macs == 0) {
    return nullptr;
  }
  return layer.weight_format == WeightFormat::plain
             ? vnpu::name_of(layer.mac_type)
             : fmt::format("{} x {}", vnpu::name_of(layer.mac_type),
                           vnpu::name_of(layer.weight_format));
}

Json timeline_layer_json(const TimelineLayer& layer) {
  return {{"name", layer.info.name},
          {"phase", layer.phase},
          {"onnx_nodes", layer.info.onnx_nodes},
          {"arithmetic", arithmetic_of(layer.info)},
          {"macs", layer.macs},
          {"cycles", layer.cycles},
          {"ddr", {{"read_bytes", layer.read_bytes}, {"write_bytes", layer.write_bytes}}},
          {"ideal_cycles", layer.ideal_cycles},
          {"matrix_cycles", layer.matrix_cycles},
          {"active_cycles", layer.active_cycles},
          {"begin", layer.begin},
          {"end", layer.end}};
}

}  // namespace

Json timeline_json(Timeline& timeline) {
  timeline.tracks.limit_to(kMostPageSlices);
  Json json = {
      {"cycles", timeline.cycles},  {"resolution_cycles", timeline.tracks.resolution_cycles()},
      {"contents", kContentsNames}, {"bin_cycles", timeline.bandwidth.bin_cycles()},
      {"jobs", Json::array()},      {"lanes", Json::array()}};
  for (const TimelineLane& lane : timeline.lanes) {
    Json spans = Json::array();
    for (const LaneSpan& span : lane.spans) {
      spans.push_back({span.begin, span.end, span.label});
    }
    json["lanes"].push_back({{"name", lane.name}, {"spans", std::move(spans)}});
  }
  for (const TimelineJob& job : timeline.jobs) {
    Json entry = {{"phase", job.phase}, {"begin", job.begin}, {"end", job.end}};
    for (size_t use = 0; use < kPeakUseNames.size(); ++use) {
      entry["peak_cycles"][kPeakUseNames[use]] = job.peak_cycles[use];
    }
    json["jobs"].push_back(std::move(entry));
  }
  for (const TimelineLayer& layer : timeline.layers) {
    json["layers"].push_back(timeline_layer_json(layer));
  }
  for (const Track& track : timeline.tracks.all()) {
    json["tracks"].push_back(track_json(track, timeline.vtcm.size() > 1));
  }
  for (VtcmMap& map : timeline.vtcm) {
    json["vtcm"].push_back(vtcm_json(map, kMostPageVtcmRuns / std::ssize(timeline.vtcm)));
  }
  for (size_t kind = 0; kind < kTrafficNames.size(); ++kind) {
    Json& series = json["traffic"][kTrafficNames[kind]] = Json::array();
    for (const TrafficBytes& bin : timeline.bandwidth.bins()) {
      series.push_back(std::round(bin[kind] * 100) / 100);
    }
  }
  return json;
}

Json roofs_json(const Target& target, std::span<const Program* const> programs) {
  const std::int64_t cores = programs.front()->fingerprint.cores;
  Json json = {{"clock_hz", target.core.clock_hz},
               {"cores", cores},
               {"ddr_bytes_per_s", peak_ddr_bytes_per_s(target)},
               {"tops", Json::object()},
               {"layers", Json::array()}};
  for (const LayerInfo& layer : programs.front()->notes.layers) {
    json["layers"].push_back(arithmetic_of(layer));
  }
  for (const Program* program : programs) {
    for (const LayerInfo& layer : program->notes.layers) {
      if (layer.macs > 0) {
        json["tops"][arithmetic_of(layer).get<std::string>()] =
            static_cast<double>(cores) *
            to_tops(peak_macs_per_s(target, layer.mac_type, layer.weight_format));
      }
    }
  }
  return json;
}

}  // namespace vnpu::testbench
