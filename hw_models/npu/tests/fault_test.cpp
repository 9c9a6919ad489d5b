#include <random>

#include "cmake/testing/catch.hpp"
#include "hw_models/npu/tests/rig.hpp"

namespace vnpu::hw::test {

using namespace command;

namespace {

Fault latched_fault(Rig& rig) {
  return static_cast<Fault>(rig.read(VNPU_ERROR_CAUSE) & VNPU_ERROR_CAUSE_CODE_MASK);
}

bool copies_correctly(Rig& rig) {
  rig.put(kOutput, std::uint64_t{0});
  DmaCopy back = copy_out(0, kOutput, 9000);
  back.ordered = 1;
  return rig.run(Stream(copy_in(kInput, 0, 9000), back, End{})).status == VNPU_JOB_STATUS_DONE &&
         rig.bytes_at(kOutput, 9000) == rig.bytes_at(kInput, 9000);
}

/// Maps the commands, and 0x40000000 to two pages of input in reverse order, then one of output.
constexpr std::int64_t kMapped = 0x40000000;
constexpr std::int64_t kLeaves = kTables + 3 * VNPU_PAGE_BYTES;
vnpu_job translated_job(Rig& rig, const Stream& stream) {
  constexpr std::uint64_t kReadable = VNPU_PAGE_VALID | VNPU_PAGE_READ;
  const auto table = [](std::uint64_t n) { return kTables + n * VNPU_PAGE_BYTES; };
  rig.put(table(0), table(1) | VNPU_PAGE_VALID);
  rig.put(table(1), kReadable);  // 2 MiB at 0
  rig.put(table(0) + 8, table(2) | VNPU_PAGE_VALID);
  rig.put(table(2), table(3) | VNPU_PAGE_VALID);
  rig.put(kLeaves, (kInput + VNPU_PAGE_BYTES) | kReadable);
  rig.put(kLeaves + 8, kInput | kReadable);
  rig.put(kLeaves + 16, kOutput | kReadable | VNPU_PAGE_WRITE);
  rig.write(VNPU_IOMMU_CONTROL, VNPU_IOMMU_CONTROL_ENABLED_MASK);
  vnpu_job job = rig.job_for(stream);
  job.page_table = kTables;
  return job;
}

DmaCopy device_copy(std::int64_t from, std::int64_t to, std::int64_t bytes) {
  return {.bytes = bytes, .rows = 1, .planes = 1, .source = from, .destination = to};
}

}  // namespace

TEST_CASE("a wrong command latches its cause and position, and stops only its job") {
  Rig rig;
  const std::int64_t vtcm_bytes = rig.target.vtcm.usable_bytes;
  DmaCopy backwards = copy_in(kInput, 0, 8);
  backwards.rows = 2;
  backwards.destination_row_stride = std::numeric_limits<std::int64_t>::min();
  MatrixMultiply outside = product(64, 64);
  outside.output = vtcm_bytes - 64;
  Stream no_opcode;
  no_opcode.bytes = {0xff, 0, 0, 0};
  const std::vector<std::tuple<Stream, Fault, std::string>> cases{
      {no_opcode, Fault::bad_command, "0xff is not an opcode"},
      {Stream(copy_in(kInput, 0, 8, 4)), Fault::bad_command, "no dma unit 4"},
      {Stream(Wait{Engine::matrix, 1, 0, 0, 0}), Fault::bad_command, "no matrix unit 1"},
      {Stream(Signal{Engine::dma, 0, 0, 64, 0}), Fault::bad_command, "no counter 64"},
      {Stream(Signal{Engine::dma, 0, 1, 0, 0}), Fault::bad_command, "core 1"},
      {Stream(LoadArgument{1, 0}), Fault::bad_command, "no argument 0"},
      {Stream(VectorStream{.slot = 12}), Fault::bad_command, "no vector stream 12"},
      {Stream(outside), Fault::bad_command, "output"},
      {Stream(Branch{.distance = -4096}), Fault::stream_overrun, "branch"},
      {Stream(Branch{.distance = 2}), Fault::alignment, "branch"},
      {Stream(LoadScalar{DataType::i32, 1, 2}), Fault::alignment, "address 2"},
      {Stream(LoadScalar{DataType::u8, 1, vtcm_bytes}), Fault::vtcm_range, "2097152"},
      {Stream(copy_in(kInput, vtcm_bytes - 7, 8)), Fault::vtcm_range, "2097145 to 2097152"},
      {Stream(backwards), Fault::vtcm_range, "-9223372036854775808"},
      {Stream(copy_in(kMemoryBytes, 0, 8)), Fault::bus, "reading 8 bytes of data at 0x400000"},
      {Stream(copy_out(0, kMemoryBytes, 8)), Fault::bus, "writing 8 bytes of data at 0x400000"},
      {Stream(DmaChain{0, 0}), Fault::null_descriptor, "address 0"},
      {Stream(DmaChain{0, kDescriptors + 8}), Fault::alignment, "0x5008"},
      {Stream(DmaChain{0, kInput}), Fault::bad_descriptor, "reserved"},
  };
  for (const auto& [wrong, fault, words] : cases) {
    CAPTURE(words);
    Stream stream(copy_out(0, kOutput, 65536, 1));
    const std::int64_t position = stream.size();
    stream.bytes.insert(stream.bytes.end(), wrong.bytes.begin(), wrong.bytes.end());
    stream.add(End{});
    const vnpu_completion record = rig.run(stream);
    REQUIRE(record.status == VNPU_JOB_STATUS_FAULTED);
    CHECK(static_cast<Fault>(record.fault) == fault);
    CHECK(record.position == position);
    CHECK(latched_fault(rig) == fault);
    CHECK(rig.read(VNPU_ERROR_POSITION) == position);
    CHECK((rig.read(VNPU_INTERRUPT_STATE) & VNPU_INTERRUPT_STATE_ERROR_MASK) != 0);
    CHECK_THAT(rig.errors.back().detail, ContainsSubstring(words));
    rig.write(VNPU_ERROR_STATUS, VNPU_ERROR_STATUS_VALID_MASK);
    rig.write(VNPU_INTERRUPT_STATE, VNPU_INTERRUPT_STATE_ERROR_MASK);
    CHECK(copies_correctly(rig));
  }
}

TEST_CASE("the first error stays latched") {
  Rig rig;
  CHECK(rig.run(Stream(Scalar{})).fault == VNPU_FAULT_STREAM_OVERRUN);
  CHECK(rig.run(Stream(DmaChain{}, End{})).fault == VNPU_FAULT_NULL_DESCRIPTOR);
  CHECK(latched_fault(rig) == Fault::stream_overrun);
  CHECK(rig.read(VNPU_ERROR_JOB) == 0);
}

TEST_CASE("a malformed job or ring is refused") {
  Rig rig;
  vnpu_job job = rig.job_for(Stream(End{}));
  SECTION("misaligned commands") { job.commands += 2; }
  SECTION("VTCM past the end") { job.vtcm_base = VNPU_VTCM_BASE_ALIGNMENT; }
  SECTION("too many arguments") { job.argument_count = VNPU_MAX_ARGUMENTS + 1; }
  SECTION("nothing to resume") { job.flags = VNPU_JOB_FLAG_RESUME; }
  SECTION("a context that is not one") {
    job.flags = VNPU_JOB_FLAG_RESUME;
    job.context = kInput;
  }
  SECTION("a ring of no size") { rig.write(VNPU_JOB_RING_ENTRIES, 0); }
  rig.submit(job);
  Rig::pass(1000);
  CHECK(latched_fault(rig) == Fault::bad_job);
  CHECK(rig.read(VNPU_JOB_STATUS) == 0);
}

TEST_CASE("a stuck device says what each engine waits for, and a reset recovers it") {
  Rig rig;
  Stream stream(Signal{Engine::sequencer, 0, 0, 3, 5});
  const std::int64_t position = stream.size();
  stream.add(Wait{Engine::vector, 1, 0, 3, 7}, End{});
  CHECK(rig.run(stream).status == VNPU_JOB_STATUS_PENDING);
  const std::vector<EngineStatus> engines = rig.npu.engines();
  CHECK(engines[0].activity == Activity::drain);
  CHECK(engines[3].queue.name() == "vector 1");
  CHECK(engines[3].description == "waits for counter 3 to reach 7 (it is 5), at offset 0x10");
  const std::uint32_t queue = VNPU_QUEUE_VECTOR(1);
  CHECK(rig.read(VNPU_QUEUE_STATUS(queue)) ==
        (VNPU_ACTIVITY_DEPENDENCY | 3 << VNPU_QUEUE_STATUS_AWAITED_SHIFT |
         1 << VNPU_QUEUE_STATUS_ENTRIES_SHIFT));
  CHECK(rig.read(VNPU_QUEUE_POSITION(queue)) == position);
  CHECK(rig.read(VNPU_QUEUE_WANTED(queue)) == 7);
  CHECK(rig.read(VNPU_QUEUE_REACHED(queue)) == 5);
  rig.reset_core();
  CHECK(copies_correctly(rig));
}

TEST_CASE("endless work lets time pass") {
  Rig rig({.npu = {.mode = GENERATE(Mode::full, Mode::functional)}, .style = Style::blocking_dmi});
  SECTION("a loop that changes nothing costs nothing") {
    rig.run(Stream(Branch{}, End{}));
    CHECK(rig.times.size() == 2);
    CHECK_THAT(rig.npu.engines()[0].description, ContainsSubstring("endless loop"));
  }
  SECTION("a loop that counts") {
    Stream stream(ScalarOf<Operand>{ScalarOperation::add, 1, {0, 1}, 1});
    stream.add(Branch{.distance = -stream.size()});
    rig.submit(rig.job_for(stream));
    Rig::pass(2000);
    CHECK(rig.times.size() > 1000);
  }
  SECTION("a circular chain") {
    rig.put(kDescriptors, vnpu_descriptor{.next = kDescriptors});
    rig.start_chain(0, kDescriptors);
    Rig::pass(20000);
    CHECK(rig.read(VNPU_DMA_STATUS(0)) == VNPU_DMA_STATUS_BUSY_MASK);
  }
  rig.reset_core();
  CHECK(copies_correctly(rig));
}

TEST_CASE("after a reset in mid-job, memory is left alone") {
  Rig rig;
  rig.submit(rig.job_for(Stream(device_copy(kInput, kOutput, 0x20000), product(512, 64), End{})));
  Rig::pass(GENERATE(50, 150, 250, 400, 1000));
  rig.write(VNPU_SYSTEM_RESET_REQUEST, VNPU_SYSTEM_RESET_REQUEST_CORE_MASK);
  CHECK(rig.read(VNPU_SYSTEM_RESET_STATUS) == VNPU_SYSTEM_RESET_STATUS_BUSY_MASK);
  rig.write(VNPU_JOB_RING_LOW, kRing);
  CHECK(rig.last_outcome == AccessOutcome::in_reset);
  Rig::pass(300);
  CHECK(rig.read(VNPU_SYSTEM_RESET_STATUS) == 0);
  const std::int64_t transactions = rig.memory.transactions;
  Rig::pass(10000);
  CHECK(rig.memory.transactions == transactions);
  CHECK_FALSE(rig.interrupt.read());
  rig.set_up_ring();
  CHECK(copies_correctly(rig));
}

TEST_CASE("the IOMMU translates page by page") {
  Rig rig({.settings = {"dma.burst_bytes=16KiB"}});
  const vnpu_job job =
      translated_job(rig, Stream(device_copy(kMapped + 4000, kMapped + 8192, 200), End{}));
  rig.submit(job);
  CHECK(rig.finish().status == VNPU_JOB_STATUS_DONE);
  CHECK(rig.bytes_at(kOutput, 96) == rig.bytes_at(kInput + 4096 + 4000, 96));
  CHECK(rig.bytes_at(kOutput + 96, 104) == rig.bytes_at(kInput, 104));

  const std::int64_t cold_cycles = rig.cycles();
  rig.put(kLeaves, std::uint64_t{0});
  rig.submit(job);
  CHECK(rig.finish().status == VNPU_JOB_STATUS_DONE);
  CHECK(rig.cycles() == cold_cycles - 4 * kLatency);  // a read for each of the four tables
  rig.write(VNPU_IOMMU_INVALIDATE, VNPU_IOMMU_INVALIDATE_EVERY_MASK);
  rig.submit(job);
  CHECK(rig.finish().fault == VNPU_FAULT_TRANSLATION);

  rig.put(kLeaves, std::uint64_t{kInput | VNPU_PAGE_VALID | VNPU_PAGE_READ});
  rig.submit(job);
  CHECK(rig.finish().status == VNPU_JOB_STATUS_DONE);
}

TEST_CASE("the IOMMU refuses what is not mapped or not permitted") {
  Rig rig;
  const auto [address, fault] = GENERATE(
      std::pair{kMapped + 16, Fault::permission}, std::pair{kMapped + 3 * 4096, Fault::translation},
      std::pair{kOutput, Fault::translation},
      std::pair{kMapped + 8192 + (1L << 39), Fault::translation});
  const std::vector<std::uint8_t> before = rig.bytes_at(kInput, kOutput + 4096 - kInput);
  rig.submit(translated_job(rig, Stream(device_copy(kMapped, address, 64), End{})));
  const vnpu_completion record = rig.finish();
  CHECK(static_cast<Fault>(record.fault) == fault);
  CHECK(record.fault_address == static_cast<std::uint64_t>(address));
  CHECK(rig.read(VNPU_IOMMU_FAULT_ADDRESS_LOW) == static_cast<std::uint32_t>(address));
  CHECK(rig.read(VNPU_IOMMU_FAULT_STATUS) ==
        (VNPU_IOMMU_FAULT_STATUS_VALID_MASK | VNPU_IOMMU_FAULT_STATUS_WRITE_MASK |
         (fault == Fault::permission ? VNPU_IOMMU_FAULT_STATUS_PERMISSION_MASK : 0)));
  CHECK((rig.read(VNPU_INTERRUPT_STATE) & VNPU_INTERRUPT_STATE_IOMMU_FAULT_MASK) != 0);
  CHECK((rig.bytes_at(kInput, std::ssize(before)) == before));
}

TEST_CASE("injected faults strike") {
  struct Injector : FaultInjector {
    bool bus_error = false;
    bool flip = false;
    bool hang = false;
    std::optional<std::int64_t> delay = 0;

    bool fails(const MemoryAccess& access) override {
      return bus_error && access.purpose == Purpose::data;
    }
    std::optional<std::int64_t> flipped_bit(const MemoryAccess& access) override {
      return flip && access.address == kInput ? std::optional(9) : std::nullopt;
    }
    bool hangs(const IssuedCommand& /*command*/) override { return hang; }
    std::optional<std::int64_t> interrupt_delay(std::uint32_t /*sources*/) override {
      return delay;
    }
  } injector;
  Rig rig;
  rig.npu.set_fault_injector(injector);
  SECTION("a bus error") {
    injector.bus_error = true;
    CHECK_FALSE(copies_correctly(rig));
    CHECK(latched_fault(rig) == Fault::bus);
  }
  SECTION("a bit flip") {
    injector.flip = true;
    CHECK_FALSE(copies_correctly(rig));
    CHECK((rig.get<std::uint64_t>(kInput) ^ rig.get<std::uint64_t>(kOutput)) == 1 << 9);
  }
  SECTION("a hang") {
    injector.hang = true;
    CHECK(rig.run(Stream(product(8, 8), copy_in(kInput, 0, 8), End{})).status ==
          VNPU_JOB_STATUS_PENDING);
    CHECK(rig.times[0].completed + rig.times[1].completed == -2);
    injector.hang = false;
    rig.reset_core();
    CHECK(copies_correctly(rig));
  }
  SECTION("a late or lost interrupt") {
    injector.delay = GENERATE(std::optional<std::int64_t>(50000), std::optional<std::int64_t>());
    CHECK(copies_correctly(rig));
    CHECK_FALSE(rig.interrupt.read());
    Rig::pass(50000);
    CHECK(rig.interrupt.read() == injector.delay.has_value());
  }
  SECTION("a spurious interrupt") {
    rig.npu.raise_interrupt(VNPU_INTERRUPT_STATE_JOB_DONE_MASK);
    Rig::pass(1);
    CHECK(rig.interrupt.read());
  }
}

TEST_CASE("corrupted streams complete, fault or hang, and the device survives") {
  Stream valid(copy_in(kInput, 0, 4096), Signal{Engine::dma, 0, 0, 1, 1},
               Wait{Engine::matrix, 0, 0, 1, 1}, product(8, 8), LoadScalar{DataType::u8, 1, 0},
               DmaFill{.destination_space = Space::vtcm, .bytes = 9, .rows = 2, .planes = 2},
               Branch{.condition = Condition::less});
  add_increment(valid, 0, 0, 4096, 100);
  valid.add(End{});
  std::mt19937 random(3);
  std::vector<Stream> streams(2000, valid);
  for (Stream& stream : streams) {
    for (auto flips = 1 + random() % 3; flips > 0; --flips) {
      stream.bytes[random() % stream.bytes.size()] ^= 1 << (random() % 8);
    }
  }
  const auto sort_by_status = [](const std::vector<Stream>& all, Mode mode) {
    Rig rig({.settings = {"vtcm.size=256KiB"}, .npu = {.mode = mode}});
    std::map<std::uint32_t, std::vector<Stream>> sorted;
    for (const Stream& stream : all) {
      rig.submit(rig.job_for(stream));
      Rig::pass(2000);
      sorted[rig.get<vnpu_completion>(kCompletions).status].push_back(stream);
      rig.reset_core();
    }
    CHECK(rig.run(Stream(End{})).status == VNPU_JOB_STATUS_DONE);
    return sorted;
  };
  auto sorted = sort_by_status(streams, Mode::timing);
  CHECK(sorted.size() == 3);
  // A flipped extent can ask for seconds of arithmetic, so only the short jobs compute.
  const std::vector<Stream>& brief = sorted[VNPU_JOB_STATUS_DONE];
  CHECK(sort_by_status(brief, Mode::full)[VNPU_JOB_STATUS_DONE].size() == brief.size());
}

}  // namespace vnpu::hw::test
