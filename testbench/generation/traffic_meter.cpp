#include "testbench/generation/traffic_meter.hpp"

#include "spec/program/program_file.hpp"

namespace vnpu::testbench {

void TrafficMeter::job_loaded(const vnpu_job& /*job*/, const std::uint64_t* arguments,
                              std::int64_t /*cycle*/) {
  const std::uint64_t constants = arguments[kConstantsArgument];
  buffers_[constants + program_.constant_bytes] = {constants, &JobTraffic::weights};
  const std::uint64_t* outputs = arguments + kFirstTensorArgument + program_.inputs.size();
  for (std::size_t index = program_.outputs.size() - program_.cache.tensors;
       index < program_.outputs.size(); ++index) {
    buffers_[outputs[index] + bytes_of(program_.outputs[index])] = {outputs[index],
                                                                    &JobTraffic::cache};
  }
}

void TrafficMeter::memory_accessed(const hw::MemoryAccess& access, std::int64_t /*cycle*/) {
  const auto found = buffers_.upper_bound(access.address);
  const bool is_known = access.purpose == hw::Purpose::data && found != buffers_.end() &&
                        found->second.start <= access.address;
  traffic_.*(is_known ? found->second.share : &JobTraffic::other) += access.bytes;
}

}  // namespace vnpu::testbench
