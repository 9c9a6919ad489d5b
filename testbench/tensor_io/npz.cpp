#include "testbench/tensor_io/npz.hpp"

#include <fmt/core.h>
#include <zip.h>

#include <string_view>

#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "testbench/tensor_io/npy.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::string_view kArraySuffix = ".npy";
constexpr int64_t kMostUnpackedBytes = 4 * kGiB;  // as for a file
constexpr int64_t kUnpackingStepBytes = kMiB;

zip_t* open_zip(std::span<const uint8_t> file) {
  zip_source_t* source = zip_source_buffer_create(file.data(), file.size(), 0, nullptr);
  zip_t* archive = zip_open_from_source(source, ZIP_RDONLY, nullptr);
  if (archive == nullptr) {
    zip_source_free(source);
    throw InputError("it is not a .npz file, or is truncated; write one with numpy.savez");
  }
  return archive;
}

}  // namespace

bool looks_like_zip(std::span<const uint8_t> file) {
  return std::string_view(reinterpret_cast<const char*>(file.data()), file.size())
      .starts_with("PK\3\4");
}

NpzArchive::NpzArchive(std::span<const uint8_t> file) : archive_(open_zip(file), zip_discard) {
  for (int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    const char* entry = zip_get_name(archive_.get(), index, 0);
    if (const std::string_view name = entry == nullptr ? "" : entry; name.ends_with(kArraySuffix)) {
      names_.emplace_back(name.substr(0, name.size() - kArraySuffix.size()));
    }
  }
  if (names_.empty()) {
    throw InputError("it is a ZIP archive without a .npy array; write one with numpy.savez");
  }
}

compiler::Tensor NpzArchive::read(const std::string& name) const {
  return with_context(fmt::format("array '{}'", name), [&] {
    const std::string entry = name + std::string(kArraySuffix);
    zip_stat_t status{};
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(
        zip_fopen(archive_.get(), entry.c_str(), 0), zip_fclose);
    if (!member || zip_stat(archive_.get(), entry.c_str(), 0, &status) != 0) {
      throw InputError(zip_strerror(archive_.get()));
    }
    // The stated size may be false, so memory follows what is really unpacked.
    compiler::Bytes bytes;
    while (std::max<uint64_t>(status.size, bytes.size()) <= kMostUnpackedBytes) {
      const size_t filled = bytes.size();
      bytes.resize(filled + kUnpackingStepBytes);
      const int64_t received = zip_fread(member.get(), &bytes[filled], kUnpackingStepBytes);
      if (received < 0) {
        throw InputError(fmt::format("it is damaged: {}", zip_file_strerror(member.get())));
      }
      bytes.resize(filled + received);
      if (received == 0) {
        return parse_npy(bytes);
      }
    }
    throw InputError(
        fmt::format("unpacked, it is past the limit of {}", format_bytes(kMostUnpackedBytes)));
  });
}

}  // namespace vnpu::testbench
