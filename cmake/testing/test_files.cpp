#include "cmake/testing/test_files.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace vnpu::testing {

std::string source_path(const std::string& relative) { return VNPU_SOURCE_DIR "/" + relative; }

TemporaryDirectory::TemporaryDirectory()
    : root_(std::filesystem::temp_directory_path() / "vnpu-test-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), root_);
  }
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

}  // namespace vnpu::testing
