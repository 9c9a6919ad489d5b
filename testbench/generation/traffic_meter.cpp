#include "testbench/generation/traffic_meter.hpp"

#include <algorithm>

#include "spec/program/program_file.hpp"

namespace vnpu::testbench {

void TrafficMeter::job_loaded(const vnpu_job& /*job*/, const std::uint64_t* arguments,
                              std::int64_t /*cycle*/) {
  const std::uint64_t constants = arguments[kConstantsArgument];
  buffers_[constants + program_.constant_bytes] = {constants, &JobTraffic::weights};
  const std::int64_t inputs = std::ssize(program_.inputs);
  const std::int64_t tensors = inputs + std::ssize(program_.outputs);
  for (std::int64_t index = 0; index < tensors; ++index) {
    const TensorInfo& tensor =
        index < inputs ? program_.inputs[index] : program_.outputs[index - inputs];
    const std::uint64_t start = arguments[kFirstTensorArgument + index];
    if (index >= tensors - program_.cache.tensors) {
      buffers_[start + bytes_of(tensor)] = {start, &JobTraffic::cache};
    } else if (std::ranges::find(cross_cache_, tensor) != cross_cache_.end()) {
      buffers_[start + bytes_of(tensor)] = {start, &JobTraffic::cross_cache};
    }
  }
}

void TrafficMeter::memory_accessed(const hw::MemoryAccess& access, std::int64_t /*cycle*/) {
  const auto found = buffers_.upper_bound(access.address);
  const bool is_known = access.purpose == hw::Purpose::data && found != buffers_.end() &&
                        found->second.start <= access.address;
  traffic_.*(is_known ? found->second.share : &JobTraffic::other) += access.bytes;
}

}  // namespace vnpu::testbench
