// The extension vnpu._core: vnpu::Session as it is, for the package's Python to build on.
// vnpu/_core.pyi describes it.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "compiler/frontend/onnx/import.hpp"
#include "compiler/frontend/onnx/operator.hpp"
#include "spec/support/interruption.hpp"
#include "spec/support/text.hpp"
#include "testbench/performance/markup.hpp"
#include "testbench/session/compiler_options.hpp"
#include "testbench/session/option_table.hpp"
#include "testbench/session/session.hpp"
#include "testbench/session/simulation_options.hpp"

namespace vnpu::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using testbench::valid_utf8;

using Extents = std::vector<std::int64_t>;
using ByteView = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using OwnedBytes = nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>>;
using GivenTensors = std::map<std::string, std::tuple<DataType, Extents, ByteView>>;

/// One call into the library, which another thread may stop.
struct Call {
  std::atomic<bool> is_stopped = false;
  std::string log;
};

/// A model's bytes, which its programs share.
struct Contents {
  std::shared_ptr<const compiler::Bytes> bytes;
};

thread_local Call* call_of_thread = nullptr;

/// Lets other Python threads run meanwhile, so `work` must touch no Python object.
auto perform(Call& call, auto work) {
  const nb::gil_scoped_release release;
  const InterruptionScope scope(call.is_stopped);
  call_of_thread = &call;
  return work();
}

void log_to_call(std::string_view text) { call_of_thread->log += text; }

Tensors to_tensors(const GivenTensors& given) {
  Tensors tensors;
  for (const auto& [name, parts] : given) {
    const auto& [type, shape, bytes] = parts;
    tensors[name] = {type, shape, {bytes.data(), bytes.data() + bytes.size()}};
  }
  return tensors;
}

compiler::Bytes to_bytes(const nb::bytes& bytes) {
  const auto* first = static_cast<const std::uint8_t*>(bytes.data());
  return {first, first + bytes.size()};
}

OwnedBytes hand_over(compiler::Bytes bytes) {
  auto* owned = new compiler::Bytes(std::move(bytes));
  const nb::capsule owner(owned,
                          [](void* held) noexcept { delete static_cast<compiler::Bytes*>(held); });
  return {owned->data(), {owned->size()}, owner};
}

template <typename Value>
const char* kind_of(const std::optional<Value>& /*member*/) {
  return "value";
}
const char* kind_of(bool /*member*/) { return "flag"; }
const char* kind_of(const auto& /*member*/) { return "list"; }

std::map<std::string, std::string> option_kinds() {
  std::map<std::string, std::string> kinds;
  const SessionOptions options;
  testbench::visit_options(
      options, [&](const std::string& name, const auto& member) { kinds[name] = kind_of(member); });
  return kinds;
}

void check_options(const testbench::OptionWords& words) {
  const SessionOptions options = testbench::parse_options(words);
  testbench::target_of(options);
  testbench::import_options(options);
  testbench::compile_options(options);
  testbench::simulation_options(options);
}

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const auto& [name, definition] : compiler::onnx_operators()) {
    names.push_back(name);
  }
  return names;
}

Session load(Call& call, const std::string& path, const Contents* contents,
             const testbench::OptionWords& words, const GivenTensors& inputs,
             Session::Purpose purpose, bool timeline) {
  SessionOptions options = testbench::parse_options(words);
  options.timeline = timeline;
  options.on_log = options.on_dump = log_to_call;
  options.input_values = to_tensors(inputs);
  options.contents = contents != nullptr ? contents->bytes : nullptr;
  return perform(call, [&] { return Session(path, options, purpose); });
}

std::vector<TensorInfo> survey(Call& call, const std::string& path, const nb::bytes& contents,
                               const testbench::OptionWords& words,
                               const std::map<std::string, Extents>& shapes) {
  struct Translated : std::exception {};  // ends the import before its passes
  std::vector<TensorInfo> tensors;
  compiler::ImportOptions options = testbench::import_options(testbench::parse_options(words));
  options.shapes.insert(shapes.begin(), shapes.end());
  options.allow_absent_data = true;
  options.after_stage = [&](std::string_view /*stage*/, const compiler::Graph& graph) {
    for (const compiler::Tensor& tensor : graph.tensors) {
      tensors.push_back({tensor.name, tensor.type, tensor.shape});
    }
    throw Translated();
  };
  compiler::Bytes model = to_bytes(contents);
  try {
    perform(call, [&] { compiler::import_model(std::move(model), path, options); });
  } catch (const Translated&) {
    return tensors;
  }
  throw InternalError("the importer showed no graph");
}

/// Raises the class of vnpu.errors with that name.
void raise_as(const char* name, const std::exception& error, const auto&... details) {
  const nb::object type = nb::module_::import_("vnpu.errors").attr(name);
  PyErr_SetObject(type.ptr(), type(valid_utf8(trim(error.what())), details...).ptr());
}

void translate_exception(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const UnsupportedModel& error) {
    nb::list nodes;
    for (const RefusedNode& node : error.nodes()) {
      nodes.append(nb::make_tuple(node.index, valid_utf8(node.name), valid_utf8(node.op_type),
                                  valid_utf8(node.reason), node.needs_input_value));
    }
    raise_as("UnsupportedModel", error, nodes);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const DeviceFailure& error) {
    raise_as("DeviceFailure", error);
  } catch (const FatalFinding& error) {
    raise_as("FatalFinding", error, error.is_hang());
  } catch (const Interrupted& error) {
    PyErr_SetString(PyExc_KeyboardInterrupt, valid_utf8(error.what()).c_str());
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    raise_as("InternalError", error);
  }
}

void define_values(nb::module_& module) {
  nb::enum_<DataType> types(module, "DataType");
  for (int code = 0; code <= static_cast<int>(DataType::mask); ++code) {
    types.value(name_of(static_cast<DataType>(code)), static_cast<DataType>(code));
  }
  nb::class_<TensorInfo>(module, "TensorInfo")
      .def_prop_ro("name", [](const TensorInfo& tensor) { return valid_utf8(tensor.name); })
      .def_ro("type", &TensorInfo::type)
      .def_ro("shape", &TensorInfo::shape);
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Report>(module, "Report")
      .def(
          "text", [](const Report& report) { return valid_utf8(report.text()); }, unlocked)
      .def("json", &Report::json, unlocked)
      .def("html", &Report::html, unlocked);
  nb::class_<Result>(module, "Result")
      .def_ro("cycles", &Result::cycles)
      .def_ro("passed", &Result::passed)
      .def_ro("warnings", &Result::warnings)
      .def_prop_ro("report", [](const Result& result) { return result.report; })
      .def("take_outputs", [](Result& result) {
        std::map<std::string, std::tuple<DataType, Extents, OwnedBytes>> outputs;
        for (auto& [name, tensor] : std::exchange(result.outputs, {})) {
          outputs[valid_utf8(name)] = {tensor.type, tensor.shape,
                                       hand_over(std::move(tensor.bytes))};
        }
        return outputs;
      });
}

void define_session(nb::module_& module) {
  nb::class_<Call>(module, "Call")
      .def(nb::init<>())
      .def("stop", [](Call& call) { call.is_stopped = true; })
      .def_prop_ro("log", [](const Call& call) { return valid_utf8(call.log); });
  nb::class_<Contents>(module, "Contents")
      .def("__init__", [](Contents* self, const nb::bytes& bytes) {
        new (self) Contents{std::make_shared<const compiler::Bytes>(to_bytes(bytes))};
      });
  nb::enum_<Session::Purpose>(module, "Purpose")
      .value("run", Session::Purpose::run)
      .value("estimate", Session::Purpose::estimate);
  nb::class_<Session>(module, "Session")
      .def_prop_ro("inputs", [](const Session& session) { return session.inputs(); })
      .def_prop_ro("outputs", [](const Session& session) { return session.outputs(); })
      .def("run",
           [](const Session& session, Call& call, const GivenTensors& inputs) {
             const Tensors tensors = to_tensors(inputs);
             return perform(call, [&] { return session.run(tensors); });
           })
      .def("estimate", [](const Session& session,
                          Call& call) { return perform(call, [&] { return session.estimate(); }); })
      .def("save", &Session::save);
  module.def("load", load, "call"_a, "path"_a, "contents"_a.none(), "options"_a, "inputs"_a,
             "purpose"_a, "timeline"_a);
}

}  // namespace
}  // namespace vnpu::python

NB_MODULE(_core, module) {
  using namespace vnpu::python;
  // Python need not free a session before it exits.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(translate_exception);
  module.attr("version") = VNPU_PACKAGE_VERSION;
  define_values(module);
  define_session(module);
  module.def("check_options", check_options);
  module.def("operators", operator_names);
  module.def("option_kinds", option_kinds);
  module.def("survey", survey);
}
