#include "testbench/boot/gdb_stub.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "hw_models/cpu/cpu.hpp"
#include "testbench/boot/gdb_target.hpp"

namespace vnpu::testbench {
namespace {

constexpr uint64_t kInstructionsBetweenPolls = 1U << 14;
constexpr uint64_t kDeviceEventsBetweenPolls = 32;
constexpr size_t kOutputPacketBytes = 1024;
constexpr uint32_t kLongestWatchBytes = 1U << 24;

/// A write that has changed nothing after this long has stored the same value.
constexpr int64_t kLongestLandingPs = 20 * kMicrosecondPs;
constexpr int64_t kLandingCheckPs = 1000;

constexpr const char* kInterrupted = "S02";  // SIGINT
constexpr const char* kTrapped = "S05";      // SIGTRAP
constexpr const char* kAborted = "S06";      // SIGABRT
constexpr std::string_view kMonitorPacket = "qRcmd,";

}  // namespace

bool GdbStub::Point::watches(uint64_t first, uint64_t count, bool is_write) const {
  return (type == '4' || type == (is_write ? '2' : '3')) && first < uint64_t{address} + bytes &&
         address < first + count;
}

std::string GdbStub::Point::stop_reply(uint64_t accessed) const {
  return fmt::format("T05{}:{:x};", std::array{"watch", "rwatch", "awatch"}.at(type - '2'),
                     std::max<uint64_t>(address, accessed));
}

GdbStub::GdbStub(uint16_t port, std::function<void(uint16_t)> on_listening)
    : Debugger({.read_line = [this] { return next_command(); },
                .write = [this](std::string_view text) { show(text); },
                .complain =
                    [this](const std::string& message) {
                      show(message + "\n");
                      return true;
                    }}),
      port_(port),
      on_listening_(std::move(on_listening)) {}

void GdbStub::take_control(hw::Cpu& cpu) {
  if (!connection_) {
    on_listening_(connection_.emplace(port_).port());
    connection_->accept();
  }
  cpu_ = &cpu;
  cpu.set_debugger(*this);
}

void GdbStub::start() {
  begin_simulation();
  progress_ = {};
  leg_ = std::make_shared<Leg>();
  reply_ = kTrapped;
}

void GdbStub::finish(Ending /*ending*/) { end_simulation(); }

void GdbStub::found(const std::string& check, const std::string& text, bool is_fatal) {
  say(text);
  Debugger::found(check, text, is_fatal);
}

void GdbStub::halt(const std::string& reply, History::Stop stop) {
  reply_ = reply;
  stop_quietly(stop);
}

bool GdbStub::before_instruction() {
  const hw::rv32::Hart& hart = cpu_->hart();
  if (!std::exchange(progress_.started, true) ||
      std::ranges::any_of(leg_->points, [&](const Point& point) {
        return point.type < '2' && point.address == hart.pc;
      })) {
    halt(kTrapped);
  } else if (leg_->steps_from.value_or(hart.executed()) != hart.executed()) {
    halt(kTrapped, History::Stop::minor);
  } else if (++progress_.instructions % kInstructionsBetweenPolls == 0) {
    poll();
  }
  check_cpu_watchpoints();
  return attached_;
}

/// On RISC-V a watchpoint fires before the access; gdb then steps over it and compares values.
void GdbStub::check_cpu_watchpoints() {
  if (std::ranges::none_of(leg_->points, [](const Point& point) { return point.type >= '2'; })) {
    return;
  }
  uint32_t bits = 0;
  cpu_->debug_transfer(cpu_->hart().pc, {reinterpret_cast<uint8_t*>(&bits), sizeof bits}, false);
  if (const std::optional<hw::rv32::DataAccess> access = cpu_->hart().access_of(bits)) {
    const auto hit = std::ranges::find_if(leg_->points, [&](const Point& point) {
      return point.watches(access->address, access->bytes, access->is_write);
    });
    if (hit != leg_->points.end()) {
      halt(hit->stop_reply(access->address));
    }
  }
}

void GdbStub::poll() {
  ++progress_.polls;
  if (is_replaying() ? leg_->interrupted_at == progress_.polls
                     : attached_ && connection_->is_interrupted()) {
    leg_->interrupted_at = progress_.polls;
    halt(kInterrupted);
  }
}

void GdbStub::count_device_event() {
  if (++progress_.device_events % kDeviceEventsBetweenPolls == 0) {
    poll();
  }
}

void GdbStub::command_issued(const hw::IssuedCommand& command, std::int64_t cycle) {
  Debugger::command_issued(command, cycle);
  count_device_event();
}

void GdbStub::memory_accessed(const hw::MemoryAccess& access, std::int64_t cycle) {
  Debugger::memory_accessed(access, cycle);
  count_device_event();
  const std::shared_ptr<Leg> leg = leg_;  // a stop begins another
  for (const Point& point : leg->points) {
    if (!point.watches(access.physical, access.bytes, access.is_write)) {
      continue;
    }
    if (!access.is_write) {
      halt_for_device(point, show_access(probe(), access));
    } else if (std::ranges::count(progress_.awaited, point) == 0) {
      progress_.awaited.push_back(point);
      await_landing({point, contents_of(point), show_access(probe(), access), probe().now_ps()});
    }
  }
}

std::vector<uint8_t> GdbStub::contents_of(const Point& point) const {
  std::vector<uint8_t> bytes(std::min(point.bytes, kLongestWatchBytes));
  probe().read_memory(point.address, bytes);
  return bytes;
}

/// gdb reports a write only if the value has changed by the time of the stop.
void GdbStub::await_landing(const Landing& landing) {
  const int64_t waited_ps = probe().now_ps() - landing.sent_ps;
  probe().call_after(std::max(kLandingCheckPs, waited_ps / 64), [this, landing, waited_ps] {
    const bool has_changed = contents_of(landing.point) != landing.before;
    if (!has_changed && waited_ps < kLongestLandingPs) {
      return await_landing(landing);
    }
    std::erase(progress_.awaited, landing.point);
    if ((has_changed || landing.point.type == '4') &&
        std::ranges::count(leg_->points, landing.point) != 0) {
      halt_for_device(landing.point, landing.description);
    }
  });
}

void GdbStub::halt_for_device(const Point& point, const std::string& description) {
  say(description + "\n");
  stopped_by_device_ = true;
  halt(point.stop_reply(point.address));
  stopped_by_device_ = false;
}

/// gdb takes output only while it waits for a reply.
void GdbStub::show(std::string_view text) {
  for (size_t at = 0; attached_ && owed_ != Owed::nothing && at < text.size();
       at += kOutputPacketBytes) {
    connection_->send("O" + gdb::to_hex(text.substr(at, kOutputPacketBytes)));
  }
}

void GdbStub::begin_leg(bool is_step) {
  const auto leg = std::make_shared<Leg>(
      Leg{.points = attached_ ? points_ : std::vector<Point>(),
          .steps_from = is_step ? std::optional(cpu_->hart().executed()) : std::nullopt});
  history().perform([this, leg] {
    leg_ = leg;
    reply_ = kTrapped;
  });
}

/// Answers packets until one is a command for the Debugger.
std::string GdbStub::next_command() {
  if (const Owed owed = std::exchange(owed_, Owed::nothing); attached_ && owed != Owed::nothing) {
    connection_->send(owed == Owed::stop_reply ? reply_ : "OK");
  }
  while (const std::optional<std::string> packet =
             attached_ ? connection_->receive() : std::nullopt) {
    const char command = packet->empty() ? ' ' : packet->front();
    const bool is_step = command == 's' || command == 'S';
    if (is_step && std::exchange(stopped_by_device_, false)) {
      connection_->send(kTrapped);  // gdb steps over the access, but the CPU did not make it
    } else if (is_step || command == 'c' || command == 'C') {
      owed_ = Owed::stop_reply;
      begin_leg(is_step);
      return "continue";
    } else if (packet->starts_with(kMonitorPacket)) {
      owed_ = Owed::monitor_reply;
      begin_leg(false);
      const std::string line = gdb::from_hex(packet->substr(kMonitorPacket.size()));
      return line.empty() ? "help" : line;
    } else if (command == 'D' || command == 'k' || packet->starts_with("vKill")) {
      connection_->send("OK");
      attached_ = false;
      if (command != 'D') {
        return "quit";
      }
    } else {
      connection_->send(answer(*packet));
    }
  }
  attached_ = false;
  begin_leg(false);
  return "continue";
}

std::string GdbStub::answer(std::string_view packet) {
  const char command = packet.empty() ? ' ' : packet.front();
  if (command == '?') {
    return reply_;
  }
  if (command == 'Z' || command == 'z') {
    packet.remove_prefix(1);
    const uint32_t type = gdb::take_number(packet);
    if (type > 4) {
      return "";
    }
    const Point point{static_cast<char>('0' + type), gdb::take_number(packet),
                      gdb::take_number(packet)};
    std::erase(points_, point);
    if (command == 'Z') {
      points_.push_back(point);
    }
    return "OK";
  }
  if (command == 'M' || command == 'P') {
    const auto reply = std::make_shared<std::string>();
    history().perform(
        [this, reply, change = std::string(packet)] { *reply = gdb::answer(*cpu_, change); });
    return *reply;
  }
  return gdb::answer(*cpu_, packet);
}

void GdbStub::report_exit(int32_t code) {
  if (owed_ == Owed::monitor_reply) {
    say(fmt::format("the firmware exited with code {}\n", code));
    halt(kTrapped);
  }
  // gdb takes one byte, and a failure must not look like success.
  conclude(fmt::format("W{:02x}", code >= 0 && code <= UINT8_MAX ? code : UINT8_MAX));
}

void GdbStub::report_failure(const std::string& message) {
  say(message + "\n");
  halt(kAborted);
  conclude("X06");
}

void GdbStub::conclude(const std::string& last_reply) {
  if (attached_ && !is_replaying()) {
    connection_->send(owed_ == Owed::monitor_reply ? "OK" : last_reply);
  }
}

}  // namespace vnpu::testbench
