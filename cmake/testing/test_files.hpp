// The repository's files and scratch folders, for tests.
#pragma once

#include <string>

namespace vnpu::testing {

/// The absolute path of a file of this repository, such as "examples/small_cnn.int8.onnx".
std::string source_path(const std::string& relative);

/// A fresh directory, removed with its contents on destruction.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  [[nodiscard]] std::string path(const std::string& name) const { return root_ + "/" + name; }

 private:
  std::string root_;
};

}  // namespace vnpu::testing
