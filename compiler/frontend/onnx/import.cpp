#include "compiler/frontend/onnx/import.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <filesystem>
#include <system_error>
#include <utility>

#include "compiler/frontend/onnx/file_limits.hpp"
#include "compiler/frontend/onnx/foreign_formats.hpp"
#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/parsed_model.hpp"
#include "compiler/frontend/onnx/signature.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/frontend/onnx/translator.hpp"
#include "compiler/passes/passes.hpp"
#include "onnx-ml.pb.h"
#include "spec/support/files.hpp"
#include "spec/support/mapped_file.hpp"

namespace vnpu::compiler {
namespace {

std::string sha256(const Bytes& bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(bytes.data(), bytes.size(), digest.data());
  return fmt::format("sha256:{:02x}", fmt::join(digest, ""));
}

onnx::ModelProto parse_model(const Bytes& bytes) {
  check_file_limits(bytes);
  onnx::ModelProto model;
  if (model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && model.has_graph()) {
    return model;
  }
  refuse_foreign_format(bytes);
  throw InputError(bytes.empty() ? "it is empty, not an ONNX model"
                                 : "it is not an ONNX model, or it is truncated");
}

}  // namespace

ParsedModel::ParsedModel(Bytes model, std::string path, bool allow_absent_data)
    : path_(std::move(path)),
      allow_absent_data_(allow_absent_data),
      start_{.model_hash = sha256(model)},
      proto_(std::make_unique<onnx::ModelProto>(parse_model(model))) {
  model = Bytes();
  TensorReader reader(start_, path_, allow_absent_data);
  for (onnx::TensorProto& initialiser : *proto_->mutable_graph()->mutable_initializer()) {
    initialisers_.push_back(reader.read(initialiser));
  }
  inputs_ = declared_inputs(proto_->graph());
  proto_->mutable_graph()->clear_initializer();
}

ParsedModel::~ParsedModel() = default;

Graph ParsedModel::translate(ImportOptions options, std::vector<Tensor> constants) const {
  Graph graph = start_;
  options.allow_absent_data = allow_absent_data_;
  constants.insert(constants.end(), initialisers_.begin(), initialisers_.end());
  translate_model(*proto_, path_, options, constants, graph);
  return graph;
}

Bytes read_model_file(const std::string& path) {
  std::error_code error;
  if (const auto bytes = std::filesystem::file_size(path, error);
      !error && std::cmp_greater(bytes, kModelByteLimit)) {
    with_context(path, [&] { refuse_foreign_format(MappedFile(path).bytes()); });
  }
  return read_file(path, kModelByteLimit);
}

Graph import_model(Bytes model, const std::string& path, const ImportOptions& options) try {
  Graph graph{.model_hash = sha256(model)};
  onnx::ModelProto proto = parse_model(model);
  model = Bytes();
  translate_model(std::move(proto), path, options, {}, graph);
  optimise(graph, options.precision, options.optimisations, options.after_stage, options.keep_wide);
  return graph;
} catch (const UnsupportedModel& error) {
  throw UnsupportedModel(fmt::format("{}: {}", path, error.what()), error.nodes(), error.cut());
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", path, error.what()));
}

Graph import_model(const std::string& path, const ImportOptions& options) {
  return import_model(read_model_file(path), path, options);
}

}  // namespace vnpu::compiler
