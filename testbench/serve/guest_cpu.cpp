#include "testbench/serve/guest_cpu.hpp"

#include <fmt/core.h>

#include <charconv>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>
#include <system_error>

#include "spec/support/files.hpp"
#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

/// The kernel's and its modules' code is in the highest 2 GiB, so 32 bits tell a place.
constexpr std::uint64_t kKernelHighBits = 0xffffffff00000000;
constexpr std::uint64_t kInterruptFlag = 1U << 9;
constexpr std::uint64_t kScannedStackWords = 32;

/// The hexadecimal number after the first `label`; 0 if there is none.
std::uint64_t number_after(std::string_view text, std::string_view label) {
  std::uint64_t value = 0;
  if (const std::size_t at = text.find(label); at != text.npos) {
    std::from_chars(text.begin() + at + label.size(), text.end(), value, 16);
  }
  return value;
}

bool is_monitor_answer(std::string_view line) {
  return line.starts_with(R"({"return")") || line.starts_with(R"({"error")");
}

}  // namespace

void GuestCpu::connect(UnixConnection monitor) {
  monitor_.emplace(std::move(monitor), is_monitor_answer)
      .tell(R"({"execute": "qmp_capabilities"})");
}

void GuestCpu::quit() {
  if (monitor_) {
    monitor_->ask(R"({"execute": "quit"})");  // it answers first, and then waits for the guest
  }
}

std::string GuestCpu::monitor_output(const std::string& command) const {
  if (!monitor_) {
    return {};
  }
  const std::optional<std::string> line = monitor_->ask(fmt::format(
      R"({{"execute": "human-monitor-command", "arguments": {{"command-line": "{}"}}}})", command));
  const auto answer = nlohmann::json::parse(line.value_or(""), nullptr, false);
  const auto output = answer.find("return");
  return output != answer.end() && output->is_string() ? output->get<std::string>() : "";
}

const GuestCpu::Registers& GuestCpu::registers() const {
  if (!registers_) {
    const std::string text = monitor_output("info registers");
    registers_ = {
        .pc = number_after(text, "RIP="),
        .stack = number_after(text, "RSP="),
        .is_halted = number_after(text, "HLT=") != 0,
        .has_interrupts_off = !text.empty() && (number_after(text, "RFL=") & kInterruptFlag) == 0};
  }
  return *registers_;
}

void GuestCpu::refresh_symbols() const {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(symbol_file_, error);
  if (!error && std::exchange(symbol_file_bytes_, bytes) != bytes) {
    symbols_ = KernelSymbols(read_text_file(symbol_file_));
  }
}

// The kernel has no frame pointers, so a return address is any word on the stack that points into
// a function, past its start.
std::vector<std::uint64_t> GuestCpu::named_frames() const {
  refresh_symbols();
  const Registers& cpu = registers();
  std::vector<std::uint64_t> frames;
  if (symbols_.place_of(cpu.pc)) {
    frames.push_back(cpu.pc);
  }
  if (cpu.is_halted || symbol_file_bytes_ == 0) {
    return frames;
  }
  const std::string dump =
      monitor_output(fmt::format("x/{}gx {:#x}", kScannedStackWords, cpu.stack));
  for (const std::string& text : split(dump, ' ')) {
    const std::uint64_t word = number_after(text, "0x");
    if (const auto place = symbols_.place_of(word); place && place->offset != 0) {
      frames.push_back(word);
    }
  }
  return frames;
}

CpuState GuestCpu::state() const {
  if (!state_) {
    const std::vector<std::uint64_t> frames = named_frames();
    // The kernel's scheduler always has a timer, so no loop is certain to be endless.
    state_ = {.pc = static_cast<std::uint32_t>(frames.empty() ? registers().pc : frames[0]),
              .timer_armed = true};
    state_->registers[1] = frames.size() > 1 ? static_cast<std::uint32_t>(frames[1]) : 0;
  }
  return *state_;
}

std::optional<SymbolOffset> GuestCpu::symbol_at(std::uint32_t address) const {
  const auto place = symbols_.place_of(kKernelHighBits | address);
  return place ? std::optional(
                     SymbolOffset{place->function, static_cast<std::uint32_t>(place->offset)})
               : std::nullopt;
}

}  // namespace vnpu::testbench
