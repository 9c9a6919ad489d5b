#include "testbench/report/trust.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "embedded/kMeasuredErrors.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/report/figures.hpp"

namespace vnpu::testbench {
namespace {

/// An output of 256 x 256 values is a map, not a list of scores.
constexpr double kLeastDenseOutputElements = 256 * 256;
/// The largest classifier that was measured takes 380 x 380 pixels.
constexpr double kLeastDenseInputElements = 3 * 512 * 512;
/// How far beyond the largest measured inputs and outputs the errors are taken to hold.
constexpr double kMostIoFactor = 2;
/// A few layers in another precision do not decide a latency.
constexpr double kMostUnmeasuredMacShare = 0.1;

double elements_in(const TensorInfo& tensor) {
  return std::accumulate(tensor.shape.begin(), tensor.shape.end(), 1.0, std::multiplies<double>());
}

/// The first input of four or more axes, or null.
const TensorInfo* image_input(const Program& program) {
  const auto image = std::ranges::find_if(
      program.inputs, [](const TensorInfo& input) { return input.shape.size() >= 4; });
  return image == program.inputs.end() ? nullptr : &*image;
}

/// Empty if the network is of none of the measured kinds.
std::string network_kind(const Program& program) {
  const auto is_attention = [](const PatternInfo& each) {
    return each.kind.ends_with("attention");
  };
  if (std::ranges::any_of(program.notes.patterns, is_attention)) {
    return "transformer";
  }
  const TensorInfo* image = image_input(program);
  if (image == nullptr || total_macs(program) == 0) {
    return {};
  }
  const bool is_dense = image->shape.size() > 4 ||
                        elements_in(*image) >= kLeastDenseInputElements ||
                        std::ranges::any_of(program.outputs, [](const TensorInfo& output) {
                          return elements_in(output) >= kLeastDenseOutputElements;
                        });
  return is_dense ? "dense" : "cnn";
}

/// As the measurements name it, or else "other".
std::string measured_precision(const LayerInfo& layer) {
  if (layer.weight_format != WeightFormat::plain) {
    return "other";
  }
  if (is_narrow_integer(layer.mac_type)) {
    return is_8_bit(layer.mac_type) ? "w8a8" : "w8a16";
  }
  return layer.mac_type == DataType::f16 ? "float" : "other";
}

bool has_measured_precisions(const Program& program, const Json& precisions) {
  double unmeasured_macs = 0;
  for (const LayerInfo& layer : program.notes.layers) {
    if (std::ranges::find(precisions, Json(measured_precision(layer))) == precisions.end()) {
      unmeasured_macs += static_cast<double>(layer.macs);
    }
  }
  return unmeasured_macs <= kMostUnmeasuredMacShare * static_cast<double>(total_macs(program));
}

std::vector<std::string> changed_keys(const ResolvedTarget& target) {
  const ResolvedTarget shipped = resolve_target(target.target.name);
  std::vector<std::string> keys;
  for (std::size_t index = 0; index < shipped.settings.size(); ++index) {
    const TargetSetting& setting = shipped.settings[index];
    if (setting.value != target.settings.at(index).value && !setting.key.starts_with("energy.")) {
      keys.push_back(setting.key);
    }
  }
  return keys;
}

/// Each way in which the run differs from all that were compared with a real chip.
std::vector<std::string> unvalidated_aspects(const Program& program, const ResolvedTarget& target,
                                             std::int64_t jobs, const Json& measured) {
  std::vector<std::string> reasons;
  const auto add_if = [&](bool holds, std::string reason) {
    if (holds) {
      reasons.push_back(std::move(reason));
    }
  };
  const std::string& chip = target.target.name;
  const ProgramNotes& notes = program.notes;
  if (measured.at("chips").contains(chip)) {
    const std::vector<std::string> changed = changed_keys(target);
    add_if(!changed.empty(), fmt::format("other target values ({})", join(changed)));
    add_if(!has_measured_precisions(program, measured.at("chips").at(chip)),
           "a precision that was not measured on " + chip);
    add_if(!notes.target_name.empty() && notes.target_name != chip,
           "a program compiled for " + notes.target_name);
  } else {
    reasons.push_back(chip + " is not a chip that was measured");
  }
  add_if(program.fingerprint.cores > 1, "several cores");
  add_if(jobs > 1, "jobs side by side");
  add_if(program.cache.tensors > 0, "a language model");
  const std::string kind = network_kind(program);
  add_if(kind.empty(), "neither a transformer nor a CNN on images or video");
  add_if((kind == "cnn" || kind == "dense") && image_input(program)->shape.front() > 1,
         "a batch of several images");
  add_if(!describes_operators(notes), "a program that this compiler did not make");
  add_if(!std::ranges::all_of(notes.optimisations, &OptimisationInfo::enabled),
         "optimisations turned off");
  const auto most_bytes = measured.at("most_io_bytes").get<std::int64_t>();
  add_if(
      host_io_bytes(program) > kMostIoFactor * static_cast<double>(most_bytes),
      fmt::format("far larger inputs and outputs than the {} measured", format_bytes(most_bytes)));
  return reasons;
}

/// `delays` names the sources of cycles which the measured runs did not have.
Json trust_with_delays(const Program& program, const ResolvedTarget& target, std::int64_t jobs,
                       const std::vector<std::string>& delays) {
  static const Json kMeasured = Json::parse(embedded::kMeasuredErrors);
  const std::string kind = network_kind(program);
  std::vector<std::string> outside = unvalidated_aspects(program, target, jobs, kMeasured);
  if (!delays.empty()) {
    outside.push_back("the delays of " + join(delays));
  }
  Json json = {{"validated", outside.empty()},
               {"kind", kind.empty() ? Json() : Json(kind)},
               {"outside", outside}};
  if (!outside.empty()) {
    json["statement"] = "outside what was validated on real chips: " + join(outside, "; ");
    return json;
  }
  const Json& errors = kMeasured.at("kinds").at(kind);
  json.update(errors);
  const char* networks = kind == "dense" ? "networks on large images or video" : "transformers";
  json["statement"] = fmt::format(
      "on real chips the latency of {} {} was off by {:.0f}% on average, and {:.1f} times at worst",
      errors.at("networks").get<int>(), kind == "cnn" ? "CNNs" : networks,
      100 * errors.at("mean_error").get<double>(), errors.at("worst_factor").get<double>());
  return json;
}

}  // namespace

Json trust_json(const Program& program, const ResolvedTarget& target) {
  return trust_with_delays(program, target, 1, {});
}

Json trust_json(const Report& report) {
  if (!report.simulation) {
    return trust_json(report.program, *report.target);
  }
  const auto others = std::ssize(report.simulation->result.neighbours);
  return trust_with_delays(report.program, *report.target, 1 + others,
                           report.simulation->disturbances);
}

}  // namespace vnpu::testbench
