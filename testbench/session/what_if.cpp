#include "testbench/session/what_if.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/error.hpp"
#include "spec/support/text.hpp"
#include "testbench/harness/device_failure.hpp"
#include "testbench/session/simulation_options.hpp"

namespace vnpu::testbench {
namespace {

SessionOptions changed_options(SessionOptions options, const Change& change) {
  options.mode = "timing";
  options.check = false;
  options.dump_mps.reset();
  options.dump_after.clear();
  options.set.insert(options.set.end(), change.set.begin(), change.set.end());
  if (!change.precision.empty()) {
    options.precision = change.precision;
  }
  std::vector<std::string> disabled;
  for (const std::string& list : options.disable) {
    for (const std::string& name : split(to_lower(list), ',')) {
      if (trim(name) != change.enable) {
        disabled.push_back(name);
      }
    }
  }
  options.disable = disabled;
  return options;
}

/// Puts a Transpose after each input, or before each output, that has its channels first.
void put_channels_last(compiler::Graph& graph, bool of_inputs) {
  for (compiler::TensorId& id : of_inputs ? graph.inputs : graph.outputs) {
    const compiler::Tensor first = graph.tensors[id];
    if (!is_channel_first(first.shape)) {
      continue;
    }
    compiler::Shape to_last(first.shape.size());
    std::iota(to_last.begin(), to_last.end(), 0);
    compiler::Shape to_first = to_last;
    std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
    std::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());
    const compiler::TensorId last = compiler::add_tensor(
        graph, {first.name, first.type, compiler::permuted(first.shape, to_last)});
    const std::string name = graph.tensors[id].name += of_inputs ? "/from NHWC" : "/to NHWC";
    if (of_inputs) {
      graph.nodes.insert(graph.nodes.begin(),
                         compiler::Node{name, {}, compiler::Transpose{to_first}, {last}, id});
    } else {
      graph.nodes.push_back({name, {}, compiler::Transpose{to_last}, {id}, last});
    }
    id = last;
  }
}

int64_t cycles_with(const Workload& workload, const SessionOptions& given, const Change& change) {
  const SessionOptions options = changed_options(given, change);
  const bool turns = change.channel_last_inputs || change.channel_last_outputs;
  if (!workload.is_from_model &&
      (turns || !change.enable.empty() || !change.precision.empty() ||
       !runs_on(workload.program.fingerprint, target_of(options).target))) {
    throw InputError("the change needs a new program, so give the ONNX model");
  }
  Loading loading;
  if (turns) {
    loading.edit = [&](compiler::Graph& graph) {
      put_channels_last(graph, change.channel_last_inputs);
    };
  }
  const Workload changed = load_workload(workload.report.path, options, loading);
  const std::vector<compiler::Bytes> no_values(changed.program.inputs.size());
  return run_program(changed.program, changed.target(), no_values, simulation_options(options))
      .cycles;
}

}  // namespace

void try_changes(const Workload& workload, const SessionOptions& given, Diagnosis& diagnosis) {
  std::map<std::string, WhatIf> tried;
  for (Bottleneck& finding : diagnosis.bottlenecks) {
    if (!finding.change) {
      continue;
    }
    const auto [entry, is_new] = tried.try_emplace(finding.change->text());
    try {
      if (is_new) {
        entry->second.cycles = cycles_with(workload, given, *finding.change);
      }
    } catch (const InputError& error) {
      entry->second.error = error.what();
    } catch (const DeviceFailure& failure) {
      // The lines after the first give the state of each engine.
      const std::string message = failure.what();
      entry->second.error = message.substr(0, message.find('\n'));
    }
    finding.what_if = entry->second;
  }
}

}  // namespace vnpu::testbench
