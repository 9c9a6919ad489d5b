#include "hw_models/common/peripheral.hpp"

#include <algorithm>
#include <cstring>
#include <string>

namespace vnpu::hw {
namespace {

/// "dma.priority" for dma[2].priority.
std::string name_without_index(const RegisterInfo& info) {
  const std::string name = info.name;
  return name.substr(0, name.find_first_of("[.")) + name.substr(name.find('.'));
}

}  // namespace

RegisterValues::RegisterValues(const std::vector<RegisterGroup>& groups) {
  for (const RegisterGroup& group : groups) {
    // The blocks are numbered in the order of their offsets.
    for (const RegisterInfo& info :
         std::ranges::equal_range(register_table(), group.block, {}, &RegisterInfo::block)) {
      if (group.index.value_or(info.index[0]) == info.index[0]) {
        table_.push_back(&info);
      }
    }
  }
  std::ranges::sort(table_);
  if (!table_.empty()) {
    first_offset_ = table_.front()->offset;
    words_.resize(place_of(table_.back()->offset) + 1);
  }
  reset();
}

const RegisterInfo* RegisterValues::find(std::uint64_t offset) const {
  const auto found = std::ranges::partition_point(
      table_, [&](const RegisterInfo* info) { return info->offset < offset; });
  return found != table_.end() && (*found)->offset == offset ? *found : nullptr;
}

void RegisterValues::reset() {
  for (const RegisterInfo* info : table_) {
    (*this)[info->offset] = info->reset;
  }
}

Peripheral::Peripheral(const sc_core::sc_module_name& name, const BlockSetup& given,
                       const std::vector<RegisterGroup>& groups)
    : Block(name, given),
      registers("registers", *this,
                {.request =
                     [this](auto& payload) {
                       payload.set_response_status(access(payload));
                       registers.respond(payload);
                       return true;
                     },
                 .blocking =
                     [this](auto& payload, auto& delay) {
                       // The register bus has already caught up with its initiator. Only a module
                       // that was put between it and this block can have added a delay since.
                       if (delay != sc_core::SC_ZERO_TIME) {
                         clock->synchronise(delay);
                       }
                       payload.set_response_status(access(payload));
                     },
                 .debug =
                     [this](auto& payload) {
                       return access(payload) == tlm::TLM_OK_RESPONSE ? kRegisterBytes : 0;
                     }}),
      counter_control("counter_control", [this](std::uint32_t value) { control_counters(value); }),
      stored(groups) {}

tlm::tlm_response_status Peripheral::access(tlm::tlm_generic_payload& payload) {
  const RegisterInfo* info = stored.find(payload.get_address());
  if (info == nullptr) {
    return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  }
  if (payload.get_data_length() != kRegisterBytes) {
    return tlm::TLM_BURST_ERROR_RESPONSE;
  }
  std::uint32_t value = 0;
  if (auto* query = payload.get_extension<LockQuery>()) {
    query->is_locked = is_locked(*info);
  } else if (payload.is_read()) {
    value = read_register(*info);
    std::memcpy(payload.get_data_ptr(), &value, sizeof value);
  } else if (payload.is_write() && !is_locked(*info)) {
    std::memcpy(&value, payload.get_data_ptr(), sizeof value);
    write_register(*info, value);
  }
  return tlm::TLM_OK_RESPONSE;
}

std::uint32_t Peripheral::read_register(const RegisterInfo& info) {
  return stored[info.offset] | live_bits(info);
}

void Peripheral::write_register(const RegisterInfo& info, std::uint32_t value) {
  const std::uint32_t settings = info.mask_of(FieldAccess::read_write);
  const std::uint32_t cleared = value & info.mask_of(FieldAccess::write_one_to_clear);
  std::uint32_t& bits = stored[info.offset];
  bits = (bits & ~settings & ~cleared) | (value & settings);
  written(info, value & info.writable_mask());
}

void Peripheral::reset_registers() {
  stored.reset();
  control_counters(VNPU_PERF_CONTROL_CLEAR_MASK);
}

void Peripheral::apply_reset(ResetCause cause) {
  reset_registers();
  on_reset(cause);
}

void Peripheral::control_counters(std::uint32_t control) {
  for (const auto& [low, counter] : counters_) {
    if ((control & VNPU_PERF_CONTROL_SNAPSHOT_MASK) != 0) {
      stored.set_pair(low, *counter);
    }
    if ((control & VNPU_PERF_CONTROL_CLEAR_MASK) != 0) {
      *counter = 0;
    }
  }
}

void Peripheral::trace_state(const Tracer& tracer) const {
  Block::trace_state(tracer);
  for (const RegisterInfo* info : stored.table()) {
    if (info->writable_mask() != info->mask_of(FieldAccess::trigger)) {
      tracer.add(name_without_index(*info), stored[info->offset]);
    }
  }
  for (const auto& [low, counter] : counters_) {
    const std::string name = name_without_index(*stored.find(low));
    tracer.add(name.substr(0, name.rfind("_low")), *counter);
  }
}

}  // namespace vnpu::hw
