#include "testbench/serve/guest_cpu.hpp"

#include <fmt/core.h>

#include <charconv>
#include <chrono>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>
#include <system_error>

#include "spec/support/files.hpp"
#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::uint64_t kInterruptFlag = 1U << 9;
constexpr int kScannedStackWords = 64;
constexpr std::size_t kMostCallers = 3;

/// The hexadecimal number after the first `label`; 0 if there is none.
std::uint64_t number_after(std::string_view text, std::string_view label) {
  std::uint64_t value = 0;
  if (const std::size_t at = text.find(label); at != text.npos) {
    std::from_chars(text.begin() + at + label.size(), text.end(), value, 16);
  }
  return value;
}

std::string kernel_place_phrase(const KernelSymbols::Place& place) {
  return fmt::format("<{}+{:#x}>", printable(place.function), place.offset);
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
    // It may answer only once we have closed the device's socket.
    monitor_->tell(R"({"execute": "quit"})");
    monitor_->drain(std::chrono::seconds(1));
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
std::string GuestCpu::call_stack() const {
  refresh_symbols();
  const Registers& cpu = registers();
  if (cpu.is_halted) {
    return "the kernel's idle loop";
  }
  std::string text = fmt::format("pc {:#x}", cpu.pc);
  if (const auto place = symbols_.place_of(cpu.pc)) {
    text += " " + kernel_place_phrase(*place);
  }
  std::vector<std::string> callers;
  const std::string dump =
      monitor_output(fmt::format("x/{}gx {:#x}", kScannedStackWords, cpu.stack));
  for (const std::string& word : split(dump, ' ')) {
    const auto place = symbols_.place_of(number_after(word, "0x"));
    if (place && place->offset != 0 && callers.size() < kMostCallers) {
      callers.push_back(kernel_place_phrase(*place));
    }
  }
  return callers.empty() ? text : text + ", called from " + join(callers);
}

CpuState GuestCpu::state() const {
  if (!state_) {
    const auto [known, is_new] = stack_numbers_.try_emplace(call_stack(), stacks_.size());
    if (is_new) {
      stacks_.push_back(known->first);
    }
    // The kernel's scheduler always has a timer, so no loop is certain to be endless.
    state_ = {.pc = known->second, .timer_armed = true};
  }
  return *state_;
}

std::optional<std::string> GuestCpu::own_phrase(const CpuState& state) const {
  return state.pc < stacks_.size() ? stacks_[state.pc] : "an unknown place in the guest";
}

}  // namespace vnpu::testbench
