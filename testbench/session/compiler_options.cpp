#include "testbench/session/compiler_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <set>

#include "compiler/ir/graph/text.hpp"
#include "compiler/passes/passes.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/text.hpp"
#include "testbench/session/option_values.hpp"

namespace vnpu::testbench {
namespace {

/// Passes on the text of a stage if --dump-after asks for it.
auto stage_printer(const SessionOptions& given) {
  std::vector<std::string> known = compiler::pass_names();
  known.insert(known.begin(), {"all", "import"});
  known.insert(known.end(), compiler::kBackendStages.begin(), compiler::kBackendStages.end());
  std::set<std::string, std::less<>> wanted;
  for (const std::string& word : given.dump_after) {
    if (std::ranges::find(known, *wanted.insert(to_lower(word)).first) == known.end()) {
      throw InputError(fmt::format("unknown stage '{}': --dump-after takes {}{}", word, join(known),
                                   did_you_mean(word, known)));
    }
  }
  return [wanted, on_dump = given.on_dump](std::string_view stage,
                                           const std::function<std::string()>& text) {
    if (on_dump && (wanted.contains(stage) || wanted.contains("all"))) {
      on_dump(fmt::format("# after {}\n{}\n", stage, text()));
    }
  };
}

void require_extent(std::string_view option, const std::string& name, int64_t extent) {
  if (extent < 0) {
    throw InputError(
        fmt::format("{} {}: an extent must not be negative, but is {}", option, name, extent));
  }
}

compiler::Optimisations optimisations_of(const SessionOptions& given) {
  const std::vector<std::string> names(compiler::kOptimisationNames.begin(),
                                       compiler::kOptimisationNames.end());
  compiler::Optimisations optimisations;
  for (const std::string& list : given.disable) {
    for (const std::string& word : split(to_lower(list), ',')) {
      const auto name = std::ranges::find(names, trim(word));
      if (name == names.end()) {
        throw InputError(fmt::format("unknown optimisation '{}': --disable takes {}{}", word,
                                     join(names), did_you_mean(word, names)));
      }
      optimisations.disable(static_cast<compiler::Optimisation>(name - names.begin()));
    }
  }
  return optimisations;
}

}  // namespace

std::string precision_of(const SessionOptions& given) {
  return require_choice("--precision", given.precision.value_or("fp16"), "fp16|bf16|fp32");
}

int threads_of(const SessionOptions& given) {
  return static_cast<int>(require_within("--threads", given.threads.value_or(1), 1, INT32_MAX));
}

compiler::ImportOptions import_options(const SessionOptions& given) {
  using compiler::Precision;
  const std::map<std::string, Precision> precisions = {
      {"fp16", Precision::fp16}, {"bf16", Precision::bf16}, {"fp32", Precision::fp32}};
  compiler::ImportOptions options{.precision = precisions.at(precision_of(given))};
  options.optimisations = optimisations_of(given);
  options.keep_wide.patterns = given.keep_wide;
  options.after_stage = [print = stage_printer(given)](std::string_view stage,
                                                       const compiler::Graph& graph) {
    print(stage, [&] { return to_text(graph); });
  };
  for (const auto& [name, shape] : given.shape) {
    for (const int64_t extent : shape) {
      require_extent("--shape", name, extent);
    }
  }
  for (const auto& [name, extent] : given.dim) {
    require_extent("--dim", name, extent);
  }
  options.shapes = given.shape;
  options.dimensions = given.dim;
  options.cut = {given.from, given.to};
  return options;
}

compiler::CompileOptions compile_options(const SessionOptions& given) {
  compiler::CompileOptions options{.optimisations = optimisations_of(given)};
  options.threads = threads_of(given);
  options.after_stage = stage_printer(given);
  if (require_choice("--placement", given.placement.value_or("milp"), "milp|greedy") == "greedy") {
    options.placement = compiler::PlacementMethod::greedy;
    if (given.dump_mps) {
      throw InputError("--dump-mps needs --placement milp: greedy placement poses no problem");
    }
  }
  if (given.relax_precision) {
    const std::string type =
        require_choice("--relaxed-type", given.relaxed_type.value_or("fp16"), "fp16|bf16");
    options.relaxed_type = type == "bf16" ? DataType::bf16 : DataType::f16;
  } else if (given.relaxed_type) {
    throw InputError("--relaxed-type needs --relax-precision");
  }
  if (given.dump_mps) {
    const std::string directory = *given.dump_mps;
    make_directories(directory);
    options.dump_problem = [directory, count = 0](const std::string& mps) mutable {
      write_file(fmt::format("{}/placement_{}.mps", directory, count++), mps);
    };
  }
  return options;
}

const char* overflow_advice(const ProgramNotes& notes) {
  return notes.precision == "fp16" ? "; fp16 ends at 65504, so try --precision bf16 or fp32" : "";
}

}  // namespace vnpu::testbench
