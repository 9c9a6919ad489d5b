#include "testbench/visual/perfetto_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "spec/version.hpp"
#include "testbench/report/json_parts.hpp"

namespace vnpu::testbench {
namespace {

// A viewer takes a core for a process and an engine for a thread, and wants their numbers distinct.
constexpr int kJobProcess = 1;
constexpr int kFirstCoreProcess = 2;
constexpr int kJobsThread = 99;
constexpr int kFirstLaneThread = 50;
constexpr int kFirstThread = 100;

std::string as_json_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

class TraceWriter {
 public:
  explicit TraceWriter(const Timeline& timeline)
      : timeline_(timeline), tracks_(timeline.tracks.all()) {
    for (const TimelineLayer& layer : timeline.layers) {
      layer_names_.push_back(as_json_string(layer.info.name));
    }
  }

  std::string write() && {
    text_ = fmt::format(
        R"({{"displayTimeUnit":"ns","otherData":{{"schema":1,"version":"{}","clock_hz":{},)"
        R"("cycles":{},"resolution_cycles":{}}},"traceEvents":[)"
        "\n"
        R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"job"}}}})",
        kVersion, timeline_.clock_hz, timeline_.cycles, timeline_.tracks.resolution_cycles(),
        kJobProcess);
    if (timeline_.jobs.size() > 1) {
      add_jobs();
    }
    for (int lane = 0; lane < std::ssize(timeline_.lanes); ++lane) {
      add_lane(lane);
    }
    for (int track = 0; track < std::ssize(tracks_); ++track) {
      add_track(track);
    }
    for (int track = 0; track < std::ssize(tracks_); ++track) {
      add_flows_into(track);
    }
    add_bandwidth();
    for (int core = 0; core < std::ssize(timeline_.vtcm); ++core) {
      add(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":"core {}"}})",
          kFirstCoreProcess + core, core);
      add_occupancy(core);
    }
    return std::move(text_ += "\n]}\n");
  }

 private:
  template <typename... Values>
  void add(fmt::format_string<Values...> members, Values&&... values) {
    text_ += ",\n{";
    fmt::format_to(std::back_inserter(text_), members, std::forward<Values>(values)...);
    text_ += '}';
  }

  /// Perfetto keeps whole nanoseconds. Rounding both ends here keeps neighbours from overlapping.
  [[nodiscard]] std::int64_t to_ns(std::int64_t cycle) const {
    return std::llround(static_cast<double>(cycle) * 1e9 / timeline_.clock_hz);
  }

  static std::string as_us(std::int64_t ns) {
    return fmt::format("{}.{:03}", ns / 1000, ns % 1000);
  }

  [[nodiscard]] std::string place_of(int track) const {
    const auto& queue = tracks_[track].queue;
    return fmt::format(R"("pid":{},"tid":{})",
                       queue ? kFirstCoreProcess + queue->core : kJobProcess, kFirstThread + track);
  }

  [[nodiscard]] std::string title_of(const Slice& slice, const Track& track) const {
    if (slice.work_cycles == 0 && slice.wait_cycles > 0) {
      return slice.released_by < 0
                 ? R"("wait")"
                 : fmt::format(R"("wait for {}")", tracks_[slice.released_by].queue->name());
    }
    return track.queue && track.queue->engine == Engine::sequencer
               ? fmt::format(R"("{}")", slice.name)
               : layer_names_[slice.layer];
  }

  void add_jobs() {
    const std::string place = fmt::format(R"("pid":{},"tid":{})", kJobProcess, kJobsThread);
    add(R"("ph":"M","name":"thread_name",{},"args":{{"name":"jobs"}})", place);
    for (const TimelineJob& job : timeline_.jobs) {
      add(R"("ph":"X","name":{},"cat":"job",{},"ts":{},"dur":{},"args":{{"cycles":{}}})",
          as_json_string(job.phase), place, as_us(to_ns(job.begin)),
          as_us(to_ns(job.end) - to_ns(job.begin)), job.end - job.begin);
    }
  }

  void add_lane(int number) {
    const TimelineLane& lane = timeline_.lanes[number];
    const std::string place =
        fmt::format(R"("pid":{},"tid":{})", kJobProcess, kFirstLaneThread + number);
    add(R"("ph":"M","name":"thread_name",{},"args":{{"name":"{}"}})", place, lane.name);
    for (const LaneSpan& span : lane.spans) {
      add(R"("ph":"X","name":{},"cat":"platform",{},"ts":{},"dur":{},"args":{{"cycles":{}}})",
          as_json_string(span.label), place, as_us(to_ns(span.begin)),
          as_us(to_ns(span.end) - to_ns(span.begin)), span.end - span.begin);
    }
  }

  void add_track(int number) {
    const Track& track = tracks_[number];
    const std::string place = place_of(number);
    add(R"("ph":"M","name":"thread_name",{},"args":{{"name":"{}"}})", place,
        track.queue ? hw::QueueId{track.queue->engine, track.queue->unit}.name() : "layers");
    for (const Slice& slice : track.slices) {
      std::string details = fmt::format(R"("cycles":{})", slice.end - slice.begin);
      if (slice.parts > 1) {
        details += fmt::format(R"(,"merged":{},"work_cycles":{},"wait_cycles":{})", slice.parts,
                               slice.work_cycles, slice.wait_cycles);
      } else if (track.queue) {
        details += fmt::format(R"(,"offset":"{:#x}")", slice.offset);
      }
      add(R"("ph":"X","name":{},"cat":"{}",{},"ts":{},"dur":{},"args":{{{}}})",
          title_of(slice, track), slice.name, place, as_us(to_ns(slice.begin)),
          as_us(to_ns(slice.end) - to_ns(slice.begin)), details);
    }
  }

  /// An arrow from the last work of the engine that signalled to the work that the wait held back.
  void add_flows_into(int track) {
    const auto is_work = [&](const Slice& slice) {
      return slice.work_cycles > 0 && to_ns(slice.end) - to_ns(slice.begin) > 1;
    };
    // An end of a flow binds to the slice that is around it.
    const auto inside = [&](const Slice& slice) { return as_us(to_ns(slice.begin) + 1); };
    const std::vector<Slice>& slices = tracks_[track].slices;
    auto held_back = slices.begin();
    for (auto wait = slices.begin(); wait != slices.end(); ++wait) {
      if (wait->released_by < 0) {
        continue;
      }
      const std::vector<Slice>& signaller = tracks_[wait->released_by].slices;
      const auto cause = std::find_if(
          std::reverse_iterator(std::ranges::upper_bound(signaller, wait->end, {}, &Slice::end)),
          signaller.rend(), is_work);
      held_back = std::find_if(std::max(wait, held_back), slices.end(), is_work);
      if (cause != signaller.rend() && held_back != slices.end()) {
        ++flows_;
        add(R"("ph":"s","name":"signal","cat":"wait","id":{},{},"ts":{})", flows_,
            place_of(wait->released_by), inside(*cause));
        add(R"("ph":"f","bp":"e","name":"signal","cat":"wait","id":{},{},"ts":{})", flows_,
            place_of(track), inside(*held_back));
      }
    }
  }

  /// Each value lasts `step_cycles`, and 0 follows the last.
  void add_counter(int process, const std::string& name, const char* unit,
                   std::vector<double> values, std::int64_t step_cycles) {
    values.push_back(0);
    for (std::int64_t step = 0; step < std::ssize(values); ++step) {
      if (step == 0 || values[step] != values[step - 1]) {
        add(R"("ph":"C","name":"{}","pid":{},"ts":{},"args":{{"{}":{:.6g}}})", name, process,
            as_us(to_ns(step * step_cycles)), unit, values[step]);
      }
    }
  }

  void add_bandwidth() {
    const Bandwidth& bandwidth = timeline_.bandwidth;
    const double bin_ns = static_cast<double>(bandwidth.bin_cycles()) * 1e9 / timeline_.clock_hz;
    for (size_t kind = 0; kind < kTrafficNames.size(); ++kind) {
      std::vector<double> rates;
      for (const TrafficBytes& bin : bandwidth.bins()) {
        rates.push_back(bin[kind] / bin_ns);
      }
      add_counter(kJobProcess, fmt::format("DDR {}", kTrafficNames[kind]), "GB/s", rates,
                  bandwidth.bin_cycles());
    }
  }

  void add_occupancy(int core) {
    const VtcmMap& map = timeline_.vtcm[core];
    std::vector<double> live;
    for (std::int64_t row = 0; row < VtcmMap::kRows; ++row) {
      const std::span<const Occupant> cells = map.row(row);
      live.resize(std::max(live.size(), cells.size()));
      for (size_t column = 0; column < cells.size(); ++column) {
        if (cells[column].contents != Contents::free) {
          live[column] += static_cast<double>(map.row_bytes()) / 1024;
        }
      }
    }
    add_counter(kFirstCoreProcess + core, "VTCM live", "KiB", live, map.column_cycles());
  }

  const Timeline& timeline_;
  std::span<const Track> tracks_;
  std::vector<std::string> layer_names_;  // as JSON
  std::string text_;
  std::int64_t flows_ = 0;
};

}  // namespace

std::string to_perfetto_trace(const Timeline& timeline) { return TraceWriter(timeline).write(); }

}  // namespace vnpu::testbench
