#include "testbench/generation/generation_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "spec/program/program_file.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/report/diagnosis_report.hpp"
#include "testbench/report/figures.hpp"
#include "testbench/report/findings_report.hpp"
#include "testbench/report/json_parts.hpp"
#include "testbench/report/pattern_report.hpp"
#include "testbench/report/trust.hpp"

namespace vnpu::testbench {
namespace {

constexpr double kMicrosecondsPerSecond = 1e6;

/// Of some jobs together.
struct JobTotals {
  std::int64_t jobs = 0;
  std::int64_t tokens = 0;
  std::int64_t cycles = 0;
  std::int64_t cross_attention_cycles = 0;
  double seconds = 0;  // with the launch overheads
  JobTraffic traffic;
  double host_seconds = 0;
  std::optional<compiler::CycleRange> estimate;
  bool within_range = true;  // each job

  [[nodiscard]] double tokens_per_s() const { return static_cast<double>(tokens) / seconds; }
  /// If the weights and the caches streamed, and nothing else took any time.
  [[nodiscard]] double limit_tokens_per_s(double streaming_bytes_per_s) const {
    return streaming_bytes_per_s * static_cast<double>(tokens) /
           static_cast<double>(traffic.total() - traffic.other);
  }
  [[nodiscard]] JobTraffic traffic_per_token() const {
    return {traffic.weights / tokens, traffic.cache / tokens, traffic.cross_cache / tokens,
            traffic.other / tokens};
  }
};

JobTotals add_up(const GenerationReport& report, std::span<const JobRecord> jobs) {
  JobTotals totals{.jobs = std::ssize(jobs)};
  for (const JobRecord& job : jobs) {
    const Program& program = report.programs.program(job.kind);
    totals.tokens += job.tokens;
    totals.cycles += job.cycles;
    totals.cross_attention_cycles += job.cross_attention_cycles;
    totals.seconds +=
        latency_us(job.cycles, program, report.target.target) / kMicrosecondsPerSecond;
    totals.traffic.weights += job.traffic.weights;
    totals.traffic.cache += job.traffic.cache;
    totals.traffic.cross_cache += job.traffic.cross_cache;
    totals.traffic.other += job.traffic.other;
    totals.host_seconds += job.host_seconds;
    if (job.estimate) {
      compiler::CycleRange& range = totals.estimate ? *totals.estimate : totals.estimate.emplace();
      range.lower_cycles += job.estimate->lower_cycles;
      range.expected_cycles += job.estimate->expected_cycles;
      range.upper_cycles += job.estimate->upper_cycles;
      totals.within_range &= job.estimate->contains(job.cycles);
    }
  }
  return totals;
}

/// Of the generated tokens after the first; if there are none, of the one that was timed next.
JobTotals decode_totals(const GenerationReport& report) {
  const Generation& generation = report.generation;
  return add_up(report, generation.token_jobs.empty() ? std::span(generation.by_length).first(1)
                                                      : std::span(generation.token_jobs));
}

std::int64_t total_bytes(std::span<const TensorInfo> tensors) {
  std::int64_t bytes = 0;
  for (const TensorInfo& tensor : tensors) {
    bytes += bytes_of(tensor);
  }
  return bytes;
}

std::int64_t cache_bytes(const Program& program) {
  return total_bytes(std::span(program.outputs).last(program.cache.tensors));
}

double simulate_seconds(const GenerationReport& report) {
  return add_up(report, report.generation.encoder_jobs).host_seconds +
         add_up(report, report.generation.prompt_jobs).host_seconds +
         add_up(report, report.generation.token_jobs).host_seconds;
}

/// As the text report names a program.
std::string title_of(ProgramKind kind) {
  return kind == ProgramKind::cross ? "cross-attention" : name_of(kind);
}

std::vector<std::string> all_narrowings(const DecoderPrograms& programs) {
  std::vector<std::string> sentences = programs.decode.notes.narrowings;
  for (const ProgramKind kind : programs.kinds()) {
    for (const std::string& sentence : programs.program(kind).notes.narrowings) {
      if (std::ranges::count(programs.decode.notes.narrowings, sentence) == 0) {
        sentences.push_back(fmt::format("In {}: {}", title_of(kind), sentence));
      }
    }
  }
  return sentences;
}

std::string estimate_text(const JobTotals& totals) {
  return fmt::format("{}{}", format_count(totals.estimate->expected_cycles),
                     totals.within_range ? "" : " (OUTSIDE the range)");
}

double first_token_seconds(const GenerationReport& report) {
  return add_up(report, report.generation.encoder_jobs).seconds +
         add_up(report, report.generation.prompt_jobs).seconds;
}

std::string traffic_text(const JobTraffic& traffic) {
  const auto part = [](std::int64_t bytes, const char* what) {
    return bytes == 0 ? "" : fmt::format(", {} of {}", format_bytes(bytes), what);
  };
  return fmt::format(
      "{} of weights{}{} and {} else", format_bytes(traffic.weights), part(traffic.cache, "cache"),
      part(traffic.cross_cache, "cross-attention cache"), format_bytes(traffic.other));
}

void add_speed_rows(std::vector<TextRow>& rows, const GenerationReport& report) {
  for (const JobRecord& job : report.generation.encoder_jobs) {
    const JobTotals once = add_up(report, {&job, 1});
    rows.push_back(
        {title_of(job.kind),
         fmt::format("{:.2f} ms{}, {} cycles, expected {}; moves {}", once.seconds * 1e3,
                     job.kind == ProgramKind::cross ? " to fill its cache" : "",
                     format_count(once.cycles), estimate_text(once), traffic_text(once.traffic))});
  }
  const JobTotals prompt = add_up(report, report.generation.prompt_jobs);
  rows.push_back(
      {"first token",
       fmt::format(
           "after {:.2f} ms: {}a prompt of {} {} in {} {}, {} cycles, expected {}",
           first_token_seconds(report) * 1e3, report.programs.encoder ? "the above, and " : "",
           prompt.tokens, prompt.tokens == 1 ? "token" : "tokens", prompt.jobs,
           prompt.jobs == 1 ? "job" : "jobs", format_count(prompt.cycles), estimate_text(prompt))});
  const JobTotals decode = decode_totals(report);
  const double limit = decode.limit_tokens_per_s(report.streaming_bytes_per_s);
  rows.push_back({"decode", fmt::format("{:.1f} tokens/s, {:.1f}% of the {:.1f} that streaming at "
                                        "{:.1f} GB/s allows",
                                        decode.tokens_per_s(), 100 * decode.tokens_per_s() / limit,
                                        limit, report.streaming_bytes_per_s / 1e9)});
  if (report.programs.encoder) {
    rows.push_back({"", fmt::format("cross-attention takes {} of a token's {} cycles",
                                    format_count(decode.cross_attention_cycles / decode.tokens),
                                    format_count(decode.cycles / decode.tokens))});
  }
  rows.push_back({"a token moves", traffic_text(decode.traffic_per_token())});
}

TextRow vtcm_row(const std::string& name, const Program& program) {
  const MemoryInfo& memory = program.memory;
  return {name + " VTCM",
          fmt::format("peak {} of {}; {}", format_bytes(memory.peak_vtcm_bytes),
                      format_bytes(program.fingerprint.vtcm_bytes),
                      fits_in_vtcm(program) ? "nothing spills"
                                            : fmt::format("a job spills {} and fills {}",
                                                          format_bytes(memory.spill_bytes),
                                                          format_bytes(memory.fill_bytes)))};
}

std::string generation_summary(const GenerationReport& report) {
  const DecoderPrograms& programs = report.programs;
  const Generation& generation = report.generation;
  std::vector<TextRow> rows{
      {"model", report.path},
      {"target", fmt::format("{}, {} mode, {}", report.target.target.name, name_of(report.mode),
                             programs.decode.notes.precision)}};
  if (!generation.tokens.empty()) {
    rows.push_back({"tokens", fmt::format("{}", fmt::join(generation.tokens, ","))});
  }
  for (const std::string& warning : report.warnings) {
    rows.push_back({"warning", warning});
  }
  if (generation.hazards) {
    add_hazard_rows(rows, *generation.hazards);
  }
  if (report.is_timed()) {
    add_speed_rows(rows, report);
    const Json trust = trust_json(programs.decode, report.target);
    rows.push_back({"trust", trust.at("statement").get<std::string>()});
  }
  rows.push_back(
      {"cache", fmt::format("{} for a context of {} tokens",
                            format_bytes(cache_bytes(programs.decode)), programs.context())});
  if (programs.encoder) {
    rows.push_back({"", format_bytes(total_bytes(programs.cross_cache())) +
                            " for cross-attention, kept in DDR"});
  }
  for (const ProgramKind kind : programs.kinds()) {
    rows.push_back(vtcm_row(title_of(kind), programs.program(kind)));
  }
  std::ranges::move(pattern_rows(programs.decode.notes.patterns), std::back_inserter(rows));
  rows.push_back({"host", fmt::format("{:.2f} s to compile, {:.2f} s to simulate", report.compile_s,
                                      simulate_seconds(report))});
  for (const std::string& sentence : all_narrowings(programs)) {
    rows.push_back({"narrowed", sentence});
  }
  for (const std::string& note : report.notes) {
    rows.push_back({"note", note});
  }
  return format_table("<<", rows);
}

std::string context_table(const GenerationReport& report) {
  std::vector<TextRow> rows{
      {"context", "tokens/s", "of limit", "cycles", "expected", "weights", "cache", "else"}};
  for (const JobRecord& job : report.generation.by_length) {
    const JobTotals one = add_up(report, {&job, 1});
    const double limit = one.limit_tokens_per_s(report.streaming_bytes_per_s);
    rows.push_back({format_count(job.length + 1), fmt::format("{:.1f}", one.tokens_per_s()),
                    fmt::format("{:.1f}%", 100 * one.tokens_per_s() / limit),
                    format_count(job.cycles), estimate_text(one), format_bytes(job.traffic.weights),
                    format_bytes(job.traffic.cache), format_bytes(job.traffic.other)});
    if (report.programs.encoder) {
      rows.back().insert(rows.back().end() - 1, format_bytes(job.traffic.cross_cache));
    }
  }
  if (report.programs.encoder) {
    rows[0].insert(rows[0].end() - 1, "cross-attention");
  }
  return format_table(std::string(rows[0].size(), '>'), rows);
}

Json traffic_json(const JobTraffic& traffic) {
  Json json = {{"weights", traffic.weights}, {"cache", traffic.cache}, {"other", traffic.other}};
  if (traffic.cross_cache > 0) {
    json["cross_cache"] = traffic.cross_cache;
  }
  return json;
}

Json jobs_json(const JobTotals& totals) {
  Json json = {{"jobs", totals.jobs},
               {"cycles", totals.cycles},
               {"latency_us", totals.seconds * kMicrosecondsPerSecond},
               {"simulate_s", totals.host_seconds}};
  if (totals.estimate) {
    json["estimate"] = {{"lower_cycles", totals.estimate->lower_cycles},
                        {"expected_cycles", totals.estimate->expected_cycles},
                        {"upper_cycles", totals.estimate->upper_cycles},
                        {"within_range", totals.within_range}};
  }
  return json;
}

Json totals_json(const JobTotals& totals) {
  Json json = jobs_json(totals);
  json["tokens"] = totals.tokens;
  json["tokens_per_s"] = totals.tokens_per_s();
  json["bytes_per_token"] = traffic_json(totals.traffic_per_token());
  if (totals.traffic.cross_cache > 0) {
    json["cross_attention_cycles"] = totals.cross_attention_cycles;
  }
  return json;
}

const Program& first_prompt_program(const GenerationReport& report) {
  return report.programs.program(report.generation.prompt_jobs.front().kind);
}

Json diagnosed_job_json(const Diagnosis& diagnosis, const Program& program) {
  Json json = {{"cycles", diagnosis.cycles}};
  for (size_t index = 0; index < program.notes.layers.size(); ++index) {
    json["layers"].push_back(described_layer_json(program.notes.layers[index]));
    json["layers"].back()["cycles"] = diagnosis.layers.at(index).cycles();
  }
  add_diagnosis_json(json, diagnosis, program);
  return json;
}

/// Of the first job of each phase.
std::string diagnoses_text(const GenerationReport& report) {
  const Generation& generation = report.generation;
  std::string text;
  if (report.programs.encoder) {
    text = "\n" + diagnosis_text("the encoder", generation.encoder_diagnoses[0],
                                 report.programs.encoder->encode);
  }
  text +=
      "\n" + diagnosis_text("a chunk", *generation.prompt_diagnosis, first_prompt_program(report));
  if (generation.token_diagnosis) {
    text += "\n" + diagnosis_text("a token", *generation.token_diagnosis, report.programs.decode);
  }
  return text;
}

void add_speed_json(Json& json, const GenerationReport& report) {
  const auto with_limit = [&](const JobTotals& totals) {
    Json entry = totals_json(totals);
    entry["limit_tokens_per_s"] = totals.limit_tokens_per_s(report.streaming_bytes_per_s);
    return entry;
  };
  const JobTotals prompt = add_up(report, report.generation.prompt_jobs);
  json["time_to_first_token_us"] = first_token_seconds(report) * kMicrosecondsPerSecond;
  json["streaming_bytes_per_s"] = report.streaming_bytes_per_s;
  for (std::size_t index = 0; index < report.generation.encoder_jobs.size(); ++index) {
    const JobRecord& job = report.generation.encoder_jobs[index];
    Json& entry = json[name_of(job.kind)] = jobs_json(add_up(report, {&job, 1}));
    entry["bytes"] = traffic_json(job.traffic);
    entry["first_job"] = diagnosed_job_json(report.generation.encoder_diagnoses[index],
                                            report.programs.program(job.kind));
  }
  json["prefill"] = totals_json(prompt);
  json["decode"] = with_limit(decode_totals(report));
  json["prefill"]["first_job"] =
      diagnosed_job_json(*report.generation.prompt_diagnosis, first_prompt_program(report));
  if (const std::optional<Diagnosis>& diagnosis = report.generation.token_diagnosis) {
    json["decode"]["first_job"] = diagnosed_job_json(*diagnosis, report.programs.decode);
  }
  for (const JobRecord& job : report.generation.by_length) {
    Json entry = {{"context", job.length + 1}};
    entry.update(with_limit(add_up(report, {&job, 1})));
    json["by_context"].push_back(std::move(entry));
  }
}

}  // namespace

std::string to_text(const GenerationReport& report) {
  return generation_summary(report) +
         (report.is_timed() ? "\n" + context_table(report) + diagnoses_text(report) : "");
}

std::string to_json(const GenerationReport& report) {
  const DecoderPrograms& programs = report.programs;
  const ProgramNotes& notes = programs.decode.notes;
  Json json = json_heading();
  json["model"] = {{"path", report.path}, {"hash", notes.model_hash}};
  json["target"] = report.target.target.name;
  json["options"] = report.options;
  json["mode"] = name_of(report.mode);
  json["seed"] = report.seed;
  json["prompt"] = report.prompt;
  if (programs.encoder) {
    json["encoder_prompt"] =
        programs.interface.source_input.empty() ? Json() : Json(report.encoder_prompt);
    json["cross_cache_bytes"] = total_bytes(programs.cross_cache());
  }
  json["tokens"] = report.mode == hw::Mode::timing ? Json() : Json(report.generation.tokens);
  json["context"] = programs.context();
  json["chunk"] = programs.chunk();
  json["cache_bytes"] = cache_bytes(programs.decode);
  if (report.is_timed()) {
    add_speed_json(json, report);
  }
  if (report.generation.hazards) {
    json["hazards"] = findings_json(*report.generation.hazards);
  }
  if (report.is_timed()) {
    json["trust"] = trust_json(programs.decode, report.target);
  }
  json["memory"]["prefill"] = nullptr;
  for (const ProgramKind kind : programs.kinds()) {
    json["memory"][name_of(kind)] = memory_json(programs.program(kind));
  }
  json["patterns"] = patterns_json(notes);
  json["host"] = {{"compile_s", report.compile_s}, {"simulate_s", simulate_seconds(report)}};
  json["narrowings"] = all_narrowings(programs);
  json["notes"] = report.notes;
  json["warnings"] = report.warnings;
  json["resolved_target"] = values_json(report.target);
  return dump_json(json);
}

}  // namespace vnpu::testbench
