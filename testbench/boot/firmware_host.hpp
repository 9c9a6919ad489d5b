#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hw_models/cpu/serial_input.hpp"

// All that firmware can reach of the host: a console, and the files of one folder.

namespace vnpu::testbench {

/// It can outlast a simulation. When a debugger replays the run, input arrives at the same moments,
/// and output and file operations that repeat the earlier ones are not carried out again.
class FirmwareHost : public hw::SerialInput {
 public:
  struct Options {
    std::function<void(char)> console = [](char) {};
    std::function<void(const std::string&)> on_note;  // why a file was refused
    std::optional<std::string> input;                 // a file, or "-" for standard input
    std::optional<std::string> folder;
    bool keeps_history = false;  // for replays
  };

  /// Files are not kept open, so each request names its own.
  struct FileRequest {
    enum class Kind : std::uint8_t { open, read, write, length, remove, rename };

    Kind kind = Kind::open;
    std::string path;         // relative to the folder
    int flags = 0;            // of open(2)
    std::int64_t offset = 0;  // of a read or a write
    std::int64_t bytes = 0;   // of a read
    std::string data;         // to write, or the new name

    bool operator==(const FileRequest&) const = default;
  };

  struct FileAnswer {
    int error = 0;            // an errno
    std::int64_t length = 0;  // of the file, afterwards
    std::string data;         // what was read
  };

  /// Called whenever the UART has waited for input on the host.
  std::function<void()> on_wait = [] {};

  /// Throws InputError if the input or the folder is not there.
  explicit FirmwareHost(Options options);
  ~FirmwareHost() override;
  FirmwareHost(const FirmwareHost&) = delete;
  FirmwareHost& operator=(const FirmwareHost&) = delete;

  /// For each simulation.
  void begin();

  void print(char character);
  FileAnswer request(const FileRequest& request);
  /// Waits for it. Nothing at the end of the input.
  std::optional<std::uint8_t> await_input();

  void poll(bool is_patient) override;
  [[nodiscard]] std::optional<std::uint8_t> peek() const override;
  void take() override { ++position_.taken; }
  [[nodiscard]] bool is_open() const override {
    return input_ >= 0 && position_.polls < closed_at_;
  }

 private:
  struct Arrival {
    std::uint8_t byte = 0;
    std::int64_t poll = 0;
  };

  struct Position {
    std::size_t printed = 0;
    std::size_t requests = 0;
    std::size_t taken = 0;
    std::int64_t polls = 0;
  };

  void look_for_input(int patience_ms);
  /// Nothing if it is not within the folder. Without `follows_link`, a path that ends in a
  /// symbolic link stands for the link itself.
  [[nodiscard]] std::optional<std::filesystem::path> resolve(const std::string& path,
                                                             bool follows_link) const;
  [[nodiscard]] FileAnswer carry_out(const FileRequest& request) const;

  Options options_;
  std::filesystem::path folder_;
  int input_ = -1;
  Position position_;
  std::string transcript_;
  std::vector<std::pair<FileRequest, FileAnswer>> answered_;
  std::vector<Arrival> arrivals_;
  std::int64_t most_polls_ = 0;
  std::int64_t closed_at_ = INT64_MAX;
};

}  // namespace vnpu::testbench
