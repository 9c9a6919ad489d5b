#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "hw_models/cpu/cpu.hpp"
#include "testbench/boot/firmware_host.hpp"

// RISC-V semihosting, whose operations are those of "Semihosting for AArch32 and AArch64", 2.0.

namespace vnpu::testbench {

/// Its calls take no simulated time, and its clocks tell simulated time.
class Semihosting {
 public:
  Semihosting(hw::Cpu& cpu, FirmwareHost& host, std::function<void(std::int32_t)> exit);

  /// At an ebreak. False if that is not a semihosting call.
  bool serve();

 private:
  struct File {
    enum class Kind : std::uint8_t { console, features, host };

    Kind kind = Kind::console;
    std::string path;
    int flags = 0;  // of open(2)
    std::int64_t position = 0;
  };

  /// Thrown to end an operation with an errno.
  struct Failure {
    int error;
  };

  std::uint32_t perform(std::uint32_t operation);
  /// A word of the parameter block.
  std::uint32_t field(std::uint32_t index);
  std::string load(std::uint32_t address, std::uint32_t bytes);
  void store(std::uint32_t address, std::string bytes);
  std::string name_at(std::uint32_t address_field, std::uint32_t length_field);
  FirmwareHost::FileAnswer ask(const FirmwareHost::FileRequest& request);
  File& file();

  std::uint32_t open();
  std::uint32_t transfer(bool is_write);
  std::string read_piece(File& from, std::uint32_t bytes);
  void write_piece(File& to, const std::string& bytes);
  std::uint32_t length();

  hw::Cpu& cpu_;
  FirmwareHost& host_;
  std::function<void(std::int32_t)> exit_;
  std::map<std::uint32_t, File> files_{{0, {}}, {1, {}}, {2, {}}};
  std::uint32_t parameter_ = 0;
  int error_ = 0;
};

}  // namespace vnpu::testbench
