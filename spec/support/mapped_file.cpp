#include "spec/support/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>

#include "spec/support/files.hpp"

namespace vnpu {

MappedFile::MappedFile(const std::string& path) {
  std::error_code is_not_regular;
  const size_t size = std::filesystem::file_size(path, is_not_regular);
  if (const int file = is_not_regular ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC); file >= 0) {
    if (void* mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
        mapping != MAP_FAILED) {
      mapping_ = mapping;
      mapped_bytes_ = size;
    }
    close(file);
  }
  if (mapping_ == nullptr) {
    copy_ = read_file(path);
  }
}

MappedFile::~MappedFile() {
  if (mapping_ != nullptr) {
    munmap(mapping_, mapped_bytes_);
  }
}

std::span<const uint8_t> MappedFile::bytes() const {
  return mapping_ == nullptr ? std::span(copy_)
                             : std::span(static_cast<const uint8_t*>(mapping_), mapped_bytes_);
}

}  // namespace vnpu
