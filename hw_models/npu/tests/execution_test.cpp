#include <numeric>
#include <random>

#include "cmake/testing/catch.hpp"
#include "hw_models/npu/tests/rig.hpp"

namespace vnpu::hw::test {

using namespace command;

namespace {

constexpr std::int64_t kTiles = 12;
constexpr std::int64_t kTileBytes = 5000;

/// Adds 1 to each byte of the input, through two pairs of buffers, with the matrix unit busy too.
Stream pipelined_increment(bool waits_for_input = true) {
  Stream stream;
  for (std::int64_t tile = 0; tile < kTiles; ++tile) {
    const std::int64_t in = 0x40000 + tile % 2 * 0x4000;
    const std::int64_t out = in + 0x2000;
    stream.add(Wait{Engine::dma, 0, 0, 1, tile - 1},
               copy_in(kInput + tile * kTileBytes, in, kTileBytes),
               Signal{Engine::dma, 0, 0, 0, tile + 1}, product(64, 64),
               Wait{Engine::vector, 0, 0, 0, waits_for_input ? tile + 1 : 0},
               Wait{Engine::vector, 0, 0, 2, tile - 1});
    add_increment(stream, 0, in, out, kTileBytes);
    stream.add(Signal{Engine::vector, 0, 0, 1, tile + 1}, Wait{Engine::dma, 1, 0, 1, tile + 1},
               copy_out(out, kOutput + tile * kTileBytes, kTileBytes, 1),
               Signal{Engine::dma, 1, 0, 2, tile + 1});
  }
  stream.add(End{});
  return stream;
}

bool is_incremented(const Rig& rig) {
  std::vector<std::uint8_t> expected = rig.bytes_at(kInput, kTiles * kTileBytes);
  for (std::uint8_t& byte : expected) {
    ++byte;
  }
  return rig.bytes_at(kOutput, kTiles * kTileBytes) == expected;
}

/// dma.copy as its definition reads, a byte at a time.
void copy_bytewise(const DmaCopy& copy, const std::uint8_t* source, std::uint8_t* destination) {
  for (std::int64_t plane = 0; plane < copy.planes; ++plane) {
    for (std::int64_t row = 0; row < copy.rows; ++row) {
      for (std::int64_t byte = 0; byte < copy.bytes; ++byte) {
        destination[copy.destination + plane * copy.destination_plane_stride +
                    row * copy.destination_row_stride + byte] =
            source[copy.source + plane * copy.source_plane_stride + row * copy.source_row_stride +
                   byte];
      }
    }
  }
}

}  // namespace

TEST_CASE("values are right against every style of target, in full and functional mode") {
  const Style style = GENERATE(Style::four_phases, Style::early_response, Style::completed,
                               Style::blocking, Style::blocking_dmi);
  const Mode mode = GENERATE(Mode::full, Mode::functional);
  CAPTURE(style, mode);
  Rig rig({.npu = {.mode = mode}, .style = style});
  CHECK(rig.run(pipelined_increment()).status == VNPU_JOB_STATUS_DONE);
  CHECK(is_incremented(rig));
  CHECK((rig.memory.transactions == 0) == (style == Style::blocking_dmi && mode != Mode::full));
  CHECK(rig.memory.protocol_errors == 0);
  CHECK(rig.memory.open_responses == 0);
}

TEST_CASE("functional mode carries on when DMI is revoked") {
  Rig rig({.npu = {.mode = Mode::functional}, .style = Style::blocking_dmi});
  rig.submit(rig.job_for(pipelined_increment()));
  Rig::pass(500);
  rig.memory.grants_dmi = false;
  rig.memory.socket->invalidate_direct_mem_ptr(kOutput, kOutput);
  rig.finish();
  CHECK(rig.memory.transactions > 0);
  CHECK(is_incremented(rig));
}

TEST_CASE("timing mode gives the cycles of full mode, and moves nothing") {
  const std::string banks = GENERATE("vtcm.banks=16", "vtcm.banks=1");
  const auto counters = [&](Mode mode) {
    Rig rig({.settings = {banks}, .npu = {.mode = mode}});
    rig.run(pipelined_increment());
    CHECK((rig.get<std::uint64_t>(kOutput) == 0) == (mode == Mode::timing));
    std::vector<std::int64_t> all;
    for (const EngineStatus& engine : rig.npu.engines()) {
      CHECK(std::reduce(engine.cycles.begin(), engine.cycles.end()) == rig.cycles());
      all.insert(all.end(), engine.cycles.begin(), engine.cycles.end());
    }
    return all;
  };
  CHECK(counters(Mode::timing) == counters(Mode::full));
}

TEST_CASE("every command is seen to issue, start and complete") {
  Rig rig;
  const Stream stream = pipelined_increment();
  const vnpu_completion record = rig.run(stream);
  rig.write(VNPU_PERF_CONTROL, VNPU_PERF_CONTROL_SNAPSHOT_MASK);
  CHECK(rig.read(VNPU_PERF_COMMANDS_LOW) == rig.times.size());
  CHECK(std::ranges::all_of(rig.times, [](const auto& entry) {
    const Rig::Times& at = entry.second;
    return 0 < at.issued && at.issued <= at.started && at.started <= at.completed;
  }));
  CHECK(record.read_bytes == sizeof(vnpu_job) + stream.size() + kTiles * kTileBytes);
  CHECK(rig.read(VNPU_PERF_WRITE_BYTES_LOW) == sizeof record + kTiles * kTileBytes);
}

TEST_CASE("a missing wait computes on stale data") {
  Rig rig;
  CHECK(rig.run(pipelined_increment(false)).status == VNPU_JOB_STATUS_DONE);
  CHECK_FALSE(is_incremented(rig));
}

TEST_CASE("jitter changes the cycles of a correct program, repeatably, and not its bytes") {
  const auto cycles = [](std::uint64_t seed) {
    Rig rig({.npu = {.jitter_seed = seed}});
    rig.run(pipelined_increment());
    CHECK(is_incremented(rig));
    return rig.cycles();
  };
  CHECK(cycles(1) == cycles(1));
  CHECK(cycles(1) != cycles(2));
}

TEST_CASE("random strided copies equal a copy made byte by byte") {
  Rig rig({.settings = {GENERATE("dma.burst_bytes=64", "dma.outstanding=1")}});
  std::mt19937 random(7);
  const auto below = [&](int limit) { return static_cast<std::int64_t>(random() % limit); };
  const auto stride_over = [&](std::int64_t bytes) {
    return (bytes + below(2) * below(9)) * (below(5) == 0 ? -1 : 1);
  };
  constexpr std::int64_t kHalf = 0x10000;  // sources lie in the lower half of each memory
  std::uint8_t* const memories[] = {&rig.memory.bytes[kInput], rig.npu.vtcm().data()};
  std::copy_n(memories[0] + kHalf, kHalf, memories[1]);
  for (int trial = 0; trial < 150; ++trial) {
    const std::int64_t from = below(2);
    const std::int64_t to = below(2);
    DmaCopy copy{.source_space = static_cast<Space>(from),
                 .destination_space = static_cast<Space>(to),
                 .bytes = below(300),
                 .rows = below(7),
                 .planes = 1 + below(4),
                 .source = kHalf / 2 + below(4096),
                 .destination = kHalf * 3 / 2 + below(4096)};
    copy.source_row_stride = below(8) == 0 ? 0 : stride_over(copy.bytes);
    copy.source_plane_stride = stride_over(copy.source_row_stride * copy.rows);
    copy.destination_row_stride = stride_over(copy.bytes);
    copy.destination_plane_stride = stride_over(std::abs(copy.destination_row_stride) * copy.rows);
    std::vector<std::uint8_t> expected(memories[to], memories[to] + 2 * kHalf);
    copy_bytewise(copy, memories[from], expected.data());
    copy.source += from == 0 ? kInput : 0;
    copy.destination += to == 0 ? kInput : 0;
    CAPTURE(trial);
    REQUIRE(rig.run(Stream(copy, End{})).status == VNPU_JOB_STATUS_DONE);
    REQUIRE(std::memcmp(expected.data(), memories[to], expected.size()) == 0);
  }
}

TEST_CASE("a fill restarts its pattern in each run") {
  Rig rig({.settings = {"dma.burst_bytes=64"}});
  const std::int64_t bytes = GENERATE(5, 8);
  rig.run(Stream(DmaFill{.pattern = 0x04030201,
                         .bytes = bytes,
                         .rows = 40,
                         .planes = 1,
                         .destination = kOutput + 1,
                         .destination_row_stride = bytes},
                 End{}));
  std::vector<std::uint8_t> expected(40 * bytes + 2);
  for (std::int64_t i = 0; i < 40 * bytes; ++i) {
    expected[1 + i] = 1 + i % bytes % 4;
  }
  CHECK(rig.bytes_at(kOutput, std::ssize(expected)) == expected);
}

TEST_CASE("arguments and loaded scalars steer addresses, relative to the job's VTCM") {
  Rig rig;
  rig.npu.vtcm()[4096 + 2] = 0xfd;  // -3 as an i8
  const Stream stream(LoadArgument{1, 1}, LoadScalar{DataType::i8, 2, 2},
                      ScalarOf<Operand>{ScalarOperation::add, 3, {0, 1}, {0, 2}},
                      DmaCopyOf<Operand>{.destination_space = Space::vtcm,
                                         .bytes = 1,
                                         .rows = 1,
                                         .planes = 1,
                                         .source = {10, 3},
                                         .destination = 8},
                      End{});
  vnpu_job job = rig.job_for(stream, {0, kInput});
  job.vtcm_base = job.vtcm_bytes = 4096;
  rig.submit(job);
  CHECK(rig.finish().status == VNPU_JOB_STATUS_DONE);
  CHECK(rig.npu.vtcm()[4096 + 8] == rig.memory.bytes[kInput + 7]);
}

TEST_CASE("the matrix unit commits its product") {
  Rig rig;
  const std::span<std::uint8_t> vtcm = rig.npu.vtcm();
  vtcm[0] = 3;
  vtcm[1] = 4;
  vtcm[kWeights] = 5;
  vtcm[kWeights + 1] = 6;
  const float scale = 2;
  std::memcpy(&vtcm[kParameters + 4 * kPanelColumns], &scale, sizeof scale);
  rig.submit(rig.job_for(Stream(product(1, 64), End{})));
  Rig::pass(2 * kLatency + 79);
  CHECK(vtcm[kProduct] == 0);
  Rig::pass(2);
  CHECK(vtcm[kProduct] == (3 * 5 + 4 * 6) * 2);
}

TEST_CASE("a command keeps the operands that it started with, while other threads compute") {
  const int threads = GENERATE(1, 3);
  constexpr std::int64_t kBase = 4096;
  constexpr std::int64_t kRows = 4096;
  constexpr std::int64_t kColumns = 32;
  MatrixMultiply multiply = product(kRows, kColumns);
  multiply.input = 0x100000;
  multiply.output = 0x200000;
  const std::int64_t last_row = multiply.input + (kRows - 1) * multiply.channels;
  Stream stream(multiply);
  SECTION("DMA overwrites one") {
    stream.add(DmaFill{.destination_space = Space::vtcm,
                       .bytes = 1,
                       .rows = 1,
                       .planes = 1,
                       .destination = last_row});
  }
  SECTION("a vector unit overwrites one") { add_increment(stream, 0, last_row, last_row, 1); }
  stream.add(End{});

  Rig rig({.target = "sm8650", .npu = {.threads = threads}});
  const std::span<std::uint8_t> vtcm = rig.npu.vtcm().subspan(kBase);
  vtcm[last_row] = 3;
  vtcm[kWeights] = 5;
  const float scale = 1;
  std::memcpy(&vtcm[kParameters + 4 * kPanelColumns], &scale, sizeof scale);
  vnpu_job job = rig.job_for(stream);
  job.vtcm_base = kBase;
  job.vtcm_bytes = 0x300000;
  rig.submit(job);
  REQUIRE(rig.finish().status == VNPU_JOB_STATUS_DONE);
  CHECK(vtcm[last_row] != 3);
  CHECK(vtcm[multiply.output + (kRows - 1) * kColumns] == 3 * 5);
}

TEST_CASE("a chain of descriptors runs from the registers or from a job") {
  Rig rig;
  rig.put(kDescriptors, vnpu_descriptor{.next = kDescriptors + 64,
                                        .flags = VNPU_DESCRIPTOR_DESTINATION_VTCM,
                                        .bytes = 100,
                                        .rows = 50,
                                        .planes = 1,
                                        .source = kInput,
                                        .source_row_stride = 100,
                                        .destination_row_stride = 100});
  rig.put(kDescriptors + 64,
          vnpu_descriptor{.flags = VNPU_DESCRIPTOR_SOURCE_VTCM | VNPU_DESCRIPTOR_ORDERED,
                          .bytes = 5000,
                          .rows = 1,
                          .planes = 1,
                          .destination = kOutput});
  SECTION("registers") {
    rig.start_chain(2, kDescriptors);
    CHECK(rig.read(VNPU_DMA_STATUS(2)) == VNPU_DMA_STATUS_BUSY_MASK);
    rig.write(VNPU_DMA_DESCRIPTOR_LOW(2), 0);
    CHECK(rig.last_outcome == AccessOutcome::busy);
    Rig::pass(2000);
    CHECK(rig.read(VNPU_DMA_STATUS(2)) == 0);
    CHECK(rig.read(VNPU_INTERRUPT_STATE) == VNPU_INTERRUPT_STATE_DMA_DONE_MASK);
  }
  SECTION("a job") { rig.run(Stream(DmaChain{2, kDescriptors}, End{})); }
  SECTION("registers, while a job fails behind it") {
    rig.start_chain(2, kDescriptors);
    CHECK(rig.run(Stream(copy_in(kInput, 0, 8, 2))).status == VNPU_JOB_STATUS_FAULTED);
    Rig::pass(2000);
  }
  CHECK(rig.bytes_at(kOutput, 5000) == rig.bytes_at(kInput, 5000));
  for (const std::int64_t address : {kDescriptors, kDescriptors + 64}) {
    CHECK((rig.get<vnpu_descriptor>(address).flags & VNPU_DESCRIPTOR_DONE) != 0);
  }
}

TEST_CASE("jobs go round the ring in order") {
  Rig rig;
  vnpu_job job = rig.job_for(Stream(product(8, 8), End{}));
  for (job.tag = 0; job.tag < 9;) {
    for (int batch = 0; batch < 3; ++batch) {
      ++job.tag;
      rig.submit(job);
    }
    CHECK(rig.finish().tag == job.tag);
  }
  CHECK(rig.read(VNPU_JOB_STATUS) == 0);
}

TEST_CASE("a preempted job resumes with its registers and counters") {
  Rig rig;
  Stream stream(PreemptionPoint{.live_bytes = 4096},
                DmaCopyOf<Operand>{.bytes = 1000,
                                   .rows = 1,
                                   .planes = 1,
                                   .source = {kInput, 1},
                                   .destination = {kOutput, 1}},
                WaitOf<Operand>{Engine::sequencer, 0, 0, 3, {0, 1}},
                ScalarOf<Operand>{ScalarOperation::add, 1, {0, 1}, 1000},
                SignalOf<Operand>{Engine::dma, 0, 0, 3, {0, 1}});
  stream.add(BranchOf<Operand>{Condition::less, {0, 1}, 20000, -stream.size()}, End{});
  vnpu_job job = rig.job_for(stream);
  job.context = GENERATE(true, false) ? kContext : 0;
  rig.submit(job);
  Rig::pass(1000);
  rig.write(VNPU_JOB_PREEMPT, VNPU_JOB_PREEMPT_REQUEST_MASK);
  vnpu_completion record = rig.finish();
  std::uint64_t written = record.write_bytes;
  if (job.context != 0) {
    REQUIRE(record.status == VNPU_JOB_STATUS_PREEMPTED);
    CHECK(record.live_bytes == 4096);
    rig.run(Stream(Scalar{ScalarOperation::add, 1, 5, 5}, End{}));
    rig.job_for(stream);
    job.flags = VNPU_JOB_FLAG_RESUME;
    rig.submit(job);
    record = rig.finish();
    written += record.write_bytes - sizeof(vnpu_context);
  }
  CHECK(record.status == VNPU_JOB_STATUS_DONE);
  CHECK(written == 20000);
  CHECK(rig.bytes_at(kOutput, 20000) == rig.bytes_at(kInput, 20000));
}

}  // namespace vnpu::hw::test
